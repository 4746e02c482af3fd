package shipper

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func containerWorkload(setup spec.Setup) *workload {
	w := &workload{Interpreter: &play.Interpreter{}}
	w.Script, w.Recorder, w.partials = &script.Script{Setup: setup}, play.NewRecorder(spec.Claims{}, nil), map[[2]string][]byte{}
	return w
}

func TestDockersLinesAreSpeltAsItsDriverSpellsThem(t *testing.T) {
	var p payload
	require.NoError(t, containerWorkload(spec.Setup{Docker: true}).appendMessages(&p, "a", []byte("\"\\<>&\t\r\u2028é\xff")))
	assert.Equal(t, `{"log":"\"\\\u003c\u003e\u0026\u0009\r\u2028é\ufffd\n","stream":"stdout","time":"2026-01-01T00:00:00.000000000Z"}`+"\n", string(p.data)) //nolint:testifylint // The spelling matters.
}

func TestDockerCutsAMessageEvenInsideACharacter(t *testing.T) {
	start := strings.Repeat("x", fragmentBytes-1)
	for message, want := range map[string][]string{
		start:       {start + "\n"},
		start + "x": {start + "x", "\n"},
		start + "上": {start + "\uFFFD", "\uFFFD\uFFFD\n"},
	} {
		var p payload
		require.NoError(t, containerWorkload(spec.Setup{Docker: true}).appendMessages(&p, "a", []byte(message)))
		var got []string
		for line := range strings.Lines(string(p.data)) {
			var entry map[string]string
			require.NoError(t, json.Unmarshal([]byte(line), &entry))
			got = append(got, entry["log"])
		}
		assert.Equal(t, want, got)
		assert.Equal(t, [][]byte{[]byte(strings.TrimSuffix(strings.Join(want, ""), "\n"))}, p.records)
	}
}

func TestAMultilineRecordIsWhatAReaderWouldJoin(t *testing.T) {
	w := containerWorkload(spec.Setup{CRI: true, Multiline: multilineStart})
	var p payload
	step, more := &script.Step{To: "stderr", Word: "F"}, &script.Step{To: "stderr", Word: "F"}
	more.Set(moreOption, 0)
	require.ErrorAs(t, w.appendFragments(&p, step, []byte(" indented")), new(play.Inapplicable))
	require.NoError(t, w.appendFragments(&p, more, []byte("one")))
	require.NoError(t, w.appendFragments(&p, more, []byte(" two")))
	require.NoError(t, w.appendFragments(&p, step, []byte("three")))
	assert.Equal(t, [][]byte{[]byte("one\n two"), []byte("three")}, p.records)
}
