package check

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func TestAViewHasTheHistorysClientsAndStates(t *testing.T) {
	record := [][]byte{[]byte("q/a")}
	log := string(Log.Check(history.History{
		{Kind: history.Started},
		{Kind: history.AppendCalled, Client: 37, Records: record}, {Kind: history.Returned, Client: 37, Offset: 4},
		{Kind: history.ReadCalled, Client: 5}, {Kind: history.Returned, Client: 5},
	}, spec.Claims{}).View())
	assert.Regexp(t, `"ClientId":37,[^}]*"append of 1 record at offset 4","Metadata":"client 37"`, log)
	assert.Regexp(t, `"ClientId":5,[^}]*which gave nothing","Metadata":"client 5"`, log)
	assert.Contains(t, log, "1 record appended, at offsets 4 to 4")

	queues := string(Queues.Check(history.History{
		{Kind: history.Started},
		{Kind: history.CommitCalled, Client: 37, Records: record}, {Kind: history.Returned, Client: 37},
		{Kind: history.TakeCalled, Client: 5, Name: "q"}, {Kind: history.Returned, Client: 5},
	}, spec.Claims{}).View())
	assert.Regexp(t, `"ClientId":5,[^}]*found it empty","Metadata":"client 5"`, queues)
	assert.Contains(t, queues, `1 item available, 1 of them in \"q\"`)
}
