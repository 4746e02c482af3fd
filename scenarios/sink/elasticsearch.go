package sink

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// The body of a bulk request to Elasticsearch or OpenSearch is pairs of lines:
//
//	{"create":{"_index":"logs","_id":"optional"}}
//	{"message":"the record"}
//
// The answer is 200 even if no document was stored. It has an item for each pair, in order, and
// only the item's own status tells what became of that document.
type bulkItem struct{ action, index, id string }

// Elastic's clients talk to no server that lacks this header.
const elasticProduct = "X-Elastic-Product: Elasticsearch\r\n"

// elasticSettings start the paths at which clients store what they need before they send records.
var elasticSettings = []string{"_template", "_index_template", "_component_template", "_ilm", "_ingest", "_data_stream", "_aliases", "_plugins"}

func elasticResponse(body string) response {
	return response{status: http.StatusOK, contentType: "application/json", headers: elasticProduct, body: body, onlySuccess: true, explain: explainToElastic}
}

func explainToElastic(status int, reason string) string {
	return fmt.Sprintf(`{"error":{"type":"exception","reason":%s},"status":%d}`, appendQuoted(nil, reason), status)
}

// describeElastic answers what clients ask as they start. Whatever else they look for exists,
// so that they need not make it.
func describeElastic(r *http.Request) (_ response, known bool) {
	body := "{}"
	switch path := strings.Trim(r.URL.Path, "/"); {
	case r.URL.Query().Has("source"):
		// That stands for a body.
		return response{}, false
	case path == "":
		body = `{"name":"sink","cluster_name":"shipwreck","cluster_uuid":"shipwreck","version":{"number":"8.19.0","build_flavor":"default"},"tagline":"You Know, for Search"}`
	case strings.HasPrefix(path, "_cluster/health"):
		body = `{"cluster_name":"shipwreck","status":"green","timed_out":false}`
	case path == "_license":
		body = `{"license":{"uid":"shipwreck","type":"basic","status":"active"}}`
	case path == "_xpack":
		body = `{"features":{"ilm":{"available":true,"enabled":true}}}`
	case strings.HasPrefix(path, "_nodes"):
		body = fmt.Sprintf(`{"nodes":{"sink":{"name":"sink","version":"8.19.0","roles":["data","ingest"],"http":{"publish_address":%s}}}}`, appendQuoted(nil, r.Host))
	}
	return elasticResponse(body), true
}

func decodeElastic(c *conn, r *http.Request, body []byte) (response, error) {
	path := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	switch first := path[0]; {
	case path[len(path)-1] == "_bulk":
	case slices.Contains(elasticSettings, first), r.Method == http.MethodPut && len(path) == 1 && first != "":
		return elasticResponse(`{"acknowledged":true}`), nil
	default:
		return response{}, statusError{http.StatusNotFound, fmt.Errorf("documents are sent to /_bulk or /INDEX/_bulk, not %.60q", r.URL.Path)}
	}
	if kind := r.Header.Get("Content-Type"); !strings.HasPrefix(kind, "application/") || !strings.Contains(kind, "json") {
		return response{}, statusError{http.StatusNotAcceptable, fmt.Errorf("a bulk request is application/x-ndjson or application/json, not %.60q", kind)}
	}
	index := ""
	if len(path) > 1 {
		index = path[0]
	}
	items, err := addBulk(c, body, index)
	if err != nil {
		return response{}, fmt.Errorf("reading a bulk request: %w", err)
	}
	ack := elasticResponse(bulkAnswer(items, nil))
	ack.partly = func(a faultAnswer) string { return bulkAnswer(items, &a) }
	return ack, nil
}

func addBulk(c *conn, body []byte, index string) (items []bulkItem, err error) {
	if len(body) > 0 && !bytes.HasSuffix(body, []byte("\n")) {
		return nil, errors.New("it does not end with a line feed")
	}
	var item bulkItem
	for line := range bytes.Lines(body) {
		switch {
		case item.action != "":
			if err = addBulkDocument(c, item, line); err != nil {
				// A real server would store the others, so their absence is no proof of loss.
				return nil, unusableError{err}
			}
			items, item = append(items, item), bulkItem{}
		case len(bytes.TrimSpace(line)) > 0:
			if item, err = readBulkAction(c.json.reset(line), index); err != nil {
				return nil, err
			}
		}
	}
	// A real server passes over a last action that has no document, too.
	return items, nil
}

func readBulkAction(j *jsonReader, index string) (item bulkItem, err error) {
	err = j.members(func(action []byte) error {
		switch item.action = string(action); item.action {
		case "index", "create":
		case "update", "delete":
			return unusableError{fmt.Errorf("the action is %s, and only index and create add a record", action)}
		default:
			return fmt.Errorf("%.40q is no action", action)
		}
		return j.members(func(key []byte) error {
			name := string(key)
			value, err := j.ReadValue()
			if err != nil || value.Kind() == 'n' {
				return err
			}
			if value.Kind() == '"' {
				value = appendUnquoted(nil, value)
			}
			switch name {
			case "_index":
				item.index = string(value)
			case "_id":
				item.id = string(value)
			}
			return nil
		})
	})
	switch item.index = cmp.Or(item.index, index); {
	case err != nil:
		return item, err
	case item.action == "":
		return item, errors.New("a line names no action")
	case item.index == "":
		return item, errors.New("neither the path nor the action names an index")
	}
	return item, j.atEnd()
}

func addBulkDocument(c *conn, item bulkItem, document []byte) error {
	j := c.json.reset(document)
	if err := j.addRecord(document, c.server.field, &c.batch, false); err != nil {
		return err
	}
	if item.id != "" {
		// An index holds one document for each id. No index has a slash in its name.
		c.batch.keyLast(item.index + "/" + item.id)
	}
	return j.atEnd()
}

// bulkAnswer takes nil for a request that met no fault.
func bulkAnswer(items []bulkItem, a *faultAnswer) string {
	out := fmt.Appendf(nil, `{"took":1,"errors":%t,"items":[`, a != nil)
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendQuoted(append(appendQuoted(append(out, '{'), item.action), `:{"_index":`...), item.index)
		out = appendQuoted(append(out, `,"_id":`...), cmp.Or(item.id, strconv.Itoa(i)))
		if a == nil || a.Takes(i) {
			out = append(out, `,"_version":1,"result":"created","_shards":{"total":1,"successful":1,"failed":0},"_seq_no":0,"_primary_term":1,"status":201}}`...)
			continue
		}
		// Some clients go by the type, and not by the status.
		kind := "mapper_parsing_exception"
		if a.Status == http.StatusTooManyRequests {
			kind = "es_rejected_execution_exception"
		}
		out = fmt.Appendf(out, `,"status":%d,"error":{"type":%q,"reason":%q}}}`, a.Status, kind, a.Error())
	}
	return string(append(out, "]}"...))
}

// appendQuoted is for the sink's answers, in which it does no harm to replace what is not UTF-8.
func appendQuoted(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // The error only tells of that.
	return out
}
