package sink

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

const createAction = `{"create":{}}` + "\n"

func bulk(body string) string { return postTo("/logs/_bulk", body, jsonType) }

func bulkOf(bodies ...string) string {
	return bulk(joined(bodies, func(_ int, body string) string { return createAction + jsonRecord(body) + "\n" }))
}

// bulkCreated has the members of an item from OpenSearch 3.5.0, in their order.
func bulkCreated(i int) string {
	return fmt.Sprintf(`{"create":{"_index":"logs","_id":"%d","_version":1,"result":"created","_shards":{"total":1,"successful":1,"failed":0},"_seq_no":0,"_primary_term":1,"status":201}}`, i)
}

func bulkAck(records int) string {
	items := joined(make([]string, records), func(i int, _ string) string { return "," + bulkCreated(i) })
	return jsonOK(elasticProduct, `{"took":1,"errors":false,"items":[`+strings.TrimPrefix(items, ",")+"]}")
}

func TestBulkFailsSingleItemsUnderA200(t *testing.T) {
	failed := func(i, status int) string { return fmt.Sprintf(`"_id":"%d","status":%d,"error":{"type":`, i, status) }
	for _, c := range []struct {
		fault          sinkfault.Fault
		answer, events []string
	}{
		{sinkfault.Fault{Kind: sinkfault.Partial}, []string{`"errors":true`, bulkCreated(0), failed(1, 429), failed(2, 429)}, []string{"a", `<sink refused "bbbb", "c">`, acked}},
		{sinkfault.Fault{Kind: sinkfault.Reject, Bytes: 3}, []string{`"errors":true`, bulkCreated(0), failed(1, 400), bulkCreated(2)}, []string{"a", "c", `<sink discarded "bbbb">`, acked}},
		{sinkfault.Fault{Kind: sinkfault.Status, Status: 204}, []string{bulkAck(3)}, []string{"a", "bbbb", "c", acked}},
	} {
		r := open(t, "elasticsearch", Options{})
		fault := r.injectFault(c.fault)
		answer := r.exchange(r.encode("a", "bbbb", "c"))
		for _, part := range append(c.answer, "HTTP/1.1 200 ") {
			assert.Contains(t, answer, part)
		}
		assert.Equal(t, c.events, r.history())
		assert.True(t, fault.Met())
	}
}

func TestBulkExplainsARefusalInJSON(t *testing.T) {
	for status, events := range map[int][]string{429: nil, 500: {`<sink rejected "a">`}} {
		r := open(t, "elasticsearch", Options{})
		r.injectFault(sinkfault.Fault{Kind: sinkfault.Status, Status: status})
		head, body, _ := strings.Cut(r.exchange(r.encode("a")), "\r\n\r\n")
		assert.Contains(t, head+"\r\n", elasticProduct)
		assert.JSONEq(t, fmt.Sprintf(`{"error":{"type":"exception","reason":"the sink answers %d"},"status":%[1]d}`, status), body)
		assert.Equal(t, events, r.history())
	}
}

func TestElasticsearchAnswersAClientThatStarts(t *testing.T) {
	r := open(t, "elasticsearch", Options{})
	get := func(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: sink:1\r\n\r\n" }
	put := func(path string) string { return "PUT" + strings.TrimPrefix(postTo(path, "{}", jsonType), "POST") }
	for request, want := range map[string]string{
		get("/"):                           `"number":"8.`,
		get("/_cluster/health?timeout=1s"): `"green"`,
		get("/_license?human=false"):       `"active"`,
		get("/_xpack"):                     `"ilm"`,
		get("/_nodes/http"):                `"publish_address":"sink:1"`,
		get("/_cat/health"):                "200 OK",
		put("/_index_template/logs"):       `"acknowledged":true`,
		put("/logs"):                       `"acknowledged":true`,
	} {
		answer := r.exchange(request)
		assert.Contains(t, answer, want)
		assert.Contains(t, answer, elasticProduct)
	}
	assert.True(t, strings.HasSuffix(r.exchange("HEAD / HTTP/1.1\r\n\r\n"), "\r\n\r\n"), "an answer to HEAD has no body")
	assert.Empty(t, r.history())
	assert.Empty(t, r.Complaints())
}
