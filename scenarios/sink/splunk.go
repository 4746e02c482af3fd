package sink

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// Splunk's HTTP Event Collector takes lines at /services/collector/raw, and at
// /services/collector/event objects that are run together or in an array:
//
//	{"time":1,"event":"the record"}{"event":{"log":"the record"}}
//
// A sender that names a channel gets a number with each success, and may ask at
// /services/collector/ack which of its numbers have been indexed.
const (
	splunkPath    = "/services/collector"
	splunkChannel = "X-Splunk-Request-Channel"
)

// splunkCodes are Splunk's own numbers for the errors that draw these statuses.
var splunkCodes = map[int]int{
	http.StatusBadRequest: 6, http.StatusUnauthorized: 3, http.StatusForbidden: 4,
	http.StatusTooManyRequests: 9, http.StatusServiceUnavailable: 9,
}

func splunkResponse(body string) response {
	return response{status: http.StatusOK, contentType: "application/json", body: body, onlySuccess: true, explain: explainToSplunk}
}

func explainToSplunk(status int, reason string) string {
	const internalError = 8
	return fmt.Sprintf(`{"text":%s,"code":%d}`, appendQuoted(nil, reason), cmp.Or(splunkCodes[status], internalError))
}

// splunkEndpoint leaves out the version, which any path may end with.
func splunkEndpoint(r *http.Request) string {
	return strings.TrimSuffix(strings.TrimSuffix(r.URL.Path, "/"), "/1.0")
}

func describeSplunk(r *http.Request) (_ response, known bool) {
	if splunkEndpoint(r) == splunkPath+"/health" {
		return splunkResponse(`{"text":"HEC is healthy","code":17}`), true
	}
	return describeHealth(r)
}

func decodeSplunk(c *conn, r *http.Request, body []byte) (_ response, err error) {
	channel := cmp.Or(r.Header.Get(splunkChannel), r.URL.Query().Get("channel"))
	switch splunkEndpoint(r) {
	case splunkPath, splunkPath + "/event":
		err = addSplunkEvents(c, trimBOM(body))
	case splunkPath + "/raw":
		_, err = decodeLines(c, r, body)
	case splunkPath + "/ack":
		return answerSplunkPoll(c, channel, body)
	default:
		return response{}, statusError{http.StatusNotFound, fmt.Errorf("events are sent to %s/event or /raw, not %.60q", splunkPath, r.URL.Path)}
	}
	switch {
	case err != nil:
		// Splunk would index the events before the bad one, so their absence is no proof of loss.
		return response{}, unusableError{fmt.Errorf("reading Splunk events: %w", err)}
	case channel == "" || c.batch.empty():
		return splunkResponse(`{"text":"Success","code":0}`), nil
	}
	c.batch.receipt = c.server.receipts.issue(channel)
	return splunkResponse(fmt.Sprintf(`{"text":"Success","code":0,"ackId":%d}`, c.batch.receipt.number)), nil
}

func addSplunkEvents(c *conn, body []byte) error {
	j := c.json.reset(body)
	return j.objects(func() error { return addSplunkEvent(c, j) })
}

func addSplunkEvent(c *conn, j *jsonReader) error {
	var keys []string
	found := false
	err := j.members(func(key []byte) error {
		isEvent := string(key) == "event" && !found
		if !isEvent {
			keys = appendKey(keys, key)
		}
		event, err := j.ReadValue()
		if err != nil || !isEvent {
			return err
		}
		if found = true; event.Kind() != '"' {
			return j.nested(event).addRecord(event, c.server.field, &c.batch, false)
		}
		c.batch.bodies = appendUnquoted(c.batch.bodies, event)
		return c.batch.end()
	})
	if err == nil && !found {
		return field{"event"}.missing(keys)
	}
	return err
}

// answerSplunkPoll answers {"acks":[0,1]} with {"acks":{"0":true,"1":false}}.
func answerSplunkPoll(c *conn, channel string, body []byte) (response, error) {
	if channel == "" {
		return response{}, unusableError{errors.New("a request for acknowledgements names no channel")}
	}
	var answers []string
	j := c.json.reset(body)
	err := j.members(func(key []byte) error {
		if string(key) != "acks" {
			return j.SkipValue()
		}
		return j.elements(func() error {
			value, err := j.ReadValue()
			if err != nil {
				return err
			}
			asked := receipt{channel: channel}
			if asked.number, err = strconv.ParseUint(string(value), 10, 64); err != nil {
				return err
			}
			taken := c.server.receipts.taken(asked)
			if taken {
				c.batch.confirms = append(c.batch.confirms, asked)
			}
			answers = append(answers, fmt.Sprintf(`"%d":%t`, asked.number, taken))
			return nil
		})
	})
	if err != nil {
		return response{}, fmt.Errorf("reading a request for acknowledgements: %w", err)
	}
	return splunkResponse(`{"acks":{` + strings.Join(answers, ",") + "}}"), nil
}
