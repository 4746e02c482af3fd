package shipper_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// fitTo gives the paths in the fitted steps, or else the reason that there are none.
func fitTo(t *testing.T, steps string, inputs ...subject.Input) string {
	t.Helper()
	s, err := kinds.Parse("test", []byte(strings.ReplaceAll(steps, "; ", "\n")))
	require.NoError(t, err)
	subj := &subject.Subject{Program: &subject.Program{Pipeline: &subject.Pipeline{Inputs: inputs, Rotate: []string{"true"}}}}
	kind := kinds.Of(s)
	fitted := kind.Fit(s, subj)
	reason := kind.Unsupported(fitted, subj)
	assert.Equal(t, reason, kind.Unsupported(s, subj))
	if reason != nil {
		return string(reason.Code)
	}
	var paths []string
	for _, step := range fitted.Steps {
		paths = append(paths, step.Path, step.To)
	}
	return strings.Join(strings.Fields(strings.Join(paths, " ")), " ")
}

func TestScenarioFilesGetNamesThatFitTheGlob(t *testing.T) {
	const rotation, two, nested = "write app.log 1; gzip app.log app.log.1.gz", "write app.log 1; write web.log 1", "watch */*.log; write a/app.log 1; rename a b"
	other := string(verdict.NeedsOtherNames)
	for _, c := range []struct{ glob, steps, want string }{
		{"/l/orders-*.json", rotation, "l/orders-app.json l/orders-app.json l/orders-app.json.1.gz"},
		{"/l/access.log", rotation, "l/access.log l/access.log l/access.log.1.gz"},
		{"/l/access.log", two, other},
		{"/l/access.log*", two, "l/access.log l/access.log-web"},
		{"/l/*", two, "l/app.log l/web.log"},
		{"/l/*", "write app.log 1; write notes.txt 1", other},
		{"/l/{api,db}-[1-9]?-*.log", two, "l/api-10-app.log l/api-10-web.log"},
		{`/l/a\*b/*.log`, two, "l/a*b/app.log l/a*b/web.log"},
		{"/l/**/*.log", two, "l/app.log l/web.log"},
		{"/l/pod_*/*/*.log", two, "l/pod_main/main/app.log l/pod_main/main/web.log"},
		{"/l/pod_*/c-*/0.log", nested, "l/pod_main/c-a/0.log l/pod_main/c-a l/pod_main/c-b"},
		{"/l/*.log", nested, other},
		{"/l/*.log", "watch app.log*; write app.log 1; rename app.log app.log.1", other},
		{"/l/*.json*", "write app.log 1; rename app.log app.log.1", "l/app.json l/app.json l/app.json.1"},
		{"/l/x-*.json", "fault EIO read *.log; fault EIO write @state; backdate . 1h", "l/x-*.json @state l"},
		{"/l/*.log", "state-prefix; write app.log 1", other},
	} {
		assert.Equal(t, c.want, fitTo(t, c.steps, subject.Input{Glob: c.glob}), "%s: %s", c.glob, c.steps)
	}
}

func TestInputsShareTheScenariosAndAllAreRotated(t *testing.T) {
	inputs := []subject.Input{{Glob: "/a/one.log"}, {Glob: "/b/*.log"}}
	used := map[string]bool{}
	for _, count := range strings.Fields("1 2 3 4 5 6 7 8") {
		used[fitTo(t, "write app.log "+count, inputs...)] = true
		assert.Equal(t, "b/app.log b/web.log", fitTo(t, "write app.log 1; write web.log "+count, inputs...))
	}
	assert.Len(t, used, 2)
	assert.Equal(t, "b/app.log b/app-2.log", fitTo(t, "control; write app.log 1", subject.Input{Glob: "/b/app.log"}, inputs[1]))
	assert.Equal(t, "a/one.log b/app.log", fitTo(t, "write app.log 1; rotate", inputs...))
	assert.Equal(t, "a/one.log b/app.log", fitTo(t, "control; write app.log 1", inputs...))
}

func TestOnlyWholeRecordsGoThroughAPipelineThatChangesThem(t *testing.T) {
	bare := subject.Input{Glob: "/l/*.log", Wrapping: subject.Wrapping{Keeps: subject.KeptWhole}}
	wrapped := subject.Input{Glob: bare.Glob, Wrapping: subject.Wrapping{Keeps: subject.KeptLines}}
	shaped, multiline := subject.Input{Glob: bare.Glob, Line: "> {{.Text}}"}, subject.Input{Glob: bare.Glob, Line: "{{.Text}}\n more"}
	for steps, playable := range map[string][4]bool{
		"write app.log 1 size=99 emoji":                                      {true, true, true, true},
		"write app.log 1 first=5; wait; finish app.log":                      {true, true, true, false},
		"write app.log 1 first=5; copy app.log app.log.1; finish app.log":    {true, false, false, false},
		"write app.log 1 first=5; finish app.log first=2; write other.log 1": {true, false, false, false},
		`write app.log "a\n"`:                                                {true, false, false, false},
		"write app.log 2 crlf":                                               {true, true, true, false},
		"write app.log 2 same":                                               {true, false, false, false},
	} {
		for i, in := range []subject.Input{bare, wrapped, shaped, multiline} {
			assert.Equal(t, playable[i], fitTo(t, steps, in) != string(verdict.NeedsBareLines), "%s, input %d", steps, i)
		}
	}
}

func TestARotationGoesOnlyWithStepsThatNeedNoOlderFile(t *testing.T) {
	_, err := kinds.Parse("test", []byte("write app.log 1\nrotate\npowerloss\n"))
	assert.ErrorContains(t, err, "cannot have line 3")
}
