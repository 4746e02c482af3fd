package sink

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

const onChannel = splunkChannel + ": c"

func splunkEvents(bodies ...string) string {
	return postTo(splunkPath+"/event", joined(bodies, func(_ int, body string) string { return `{"time":1,"event":` + jsonRecord(body) + "}" }))
}

func TestSplunkConfirmsOnlyWhatItTookOnThatChannel(t *testing.T) {
	r := open(t, "splunk-hec", Options{})
	send := func(line string) string { return r.exchange(postTo(splunkPath+"/raw", line, onChannel)) }
	poll := func(channel string) string {
		return r.exchange(postTo(splunkPath+"/ack?channel="+channel, `{"acks":[0,1,2,3]}`))
	}
	assert.Contains(t, send("a"), `{"text":"Success","code":0,"ackId":0}`)
	r.inject(sinkfault.Drop)
	assert.Empty(t, send("b"))
	assert.Contains(t, send("b"), `"ackId":2}`)
	assert.Contains(t, poll("c"), `{"acks":{"0":true,"1":false,"2":true,"3":false}}`)
	assert.NotContains(t, poll("other"), "true")
	assert.Equal(t, []string{"a", acked, "b", acked}, r.history())
	assert.Empty(t, r.Complaints())
}

func TestAnOutageLosesTheAcknowledgementsThatWereNotAskedFor(t *testing.T) {
	r := open(t, "splunk-hec", Options{})
	outage := func() []string {
		r.Flush()
		r.inject(sinkfault.Down)
		assert.Contains(t, r.exchange("GET "+splunkPath+"/health HTTP/1.1\r\n\r\n"), `"code":9}`)
		r.inject(sinkfault.Up)
		return r.history()
	}
	r.exchange(postTo(splunkPath+"/raw", "a", onChannel) + postTo(splunkPath+"/ack", `{"acks":[0]}`, onChannel) + splunkEvents("b"))
	assert.Equal(t, []string{"a", acked, "b", acked}, outage())
	r.exchange(postTo(splunkPath+"/raw", "c", onChannel))
	assert.Equal(t, []string{"c", acked, lost}, outage())
	assert.Empty(t, outage())
	assert.Contains(t, r.exchange("GET "+splunkPath+"/health/1.0?ack=true HTTP/1.1\r\n\r\n"), `"code":17}`)
}
