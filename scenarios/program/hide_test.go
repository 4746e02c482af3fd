package program

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/manifest"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

func TestHidingChangesNoSoundRecord(t *testing.T) {
	t.Setenv("A", "line")
	t.Setenv("B", "hunter2")
	f := &workDir{Renderer: manifest.Renderer{Secrets: manifest.Secrets(&subject.Program{Config: `{{env "A"}}{{env "B"}}`})}}
	run := &verdict.Run{Run: history.Run{History: history.History{
		{Kind: history.Wrote, Data: []byte("a li")}, {Kind: history.Wrote, Data: []byte("ne\n")},
		{Kind: history.Delivered, Data: []byte("a line")}, {Kind: history.Delivered, Data: []byte("hunter2 a line")},
		{Kind: history.Returned, Records: [][]byte{[]byte("hunter2")}}, {Kind: history.Failed, Text: "bad hunter2"},
	}}}
	f.hide(run)
	h := run.History
	assert.Equal(t, []string{"a line", "[secret] a line", "[secret]", "bad [secret]"}, []string{string(h[2].Data), string(h[3].Data), string(h[4].Records[0]), h[5].Text})
}
