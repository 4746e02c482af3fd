package scenarios_test

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

// The test binary is also a shipper of one file over HTTP: http-shipper COVERS FILE URL.
// COVERS says what its timeout is for: "all", only the wait for the "headers", or "nothing".
func init() {
	if len(os.Args) != 5 || os.Args[1] != "http-shipper" {
		return
	}
	client := map[string]*http.Client{
		"all": {Timeout: time.Second}, "headers": {Transport: &http.Transport{ResponseHeaderTimeout: time.Second}}, "nothing": {},
	}[os.Args[2]]
	for sent := 0; ; time.Sleep(20 * time.Millisecond) {
		data, _ := os.ReadFile(os.Args[3])
		lines := data[sent : bytes.LastIndexByte(data, '\n')+1]
		if len(lines) == 0 {
			continue
		}
		if answer, err := client.Post(os.Args[4], "text/plain", bytes.NewReader(lines)); err == nil { //nolint:noctx // That is the bug.
			_, err = io.Copy(io.Discard, answer.Body)
			if answer.Body.Close(); err == nil && answer.StatusCode == http.StatusOK {
				sent += len(lines)
			}
		}
	}
}

func TestEachHangNeedsATimeoutThatCoversIt(t *testing.T) {
	t.Parallel()
	// The cases only wait, so they do not take turns as parallel tests would.
	var running sync.WaitGroup
	defer running.Wait()
	for scenario, tooLittle := range map[string]string{
		"answer-never-comes": "nothing", "success-never-ends": "headers", "refusal-never-ends": "headers", "request-never-read": "headers",
	} {
		for _, covers := range []string{"all", tooLittle} {
			test := func(t *testing.T) {
				t.Helper()
				text, err := os.ReadFile(filepath.Join("catalog", "sink", scenario+".scenario"))
				require.NoError(t, err)
				s, err := kinds.Parse(scenario, text)
				require.NoError(t, err)
				subj := &subject.Subject{
					Claims:  spec.Claims{Delivery: spec.AtLeastOnce, ScanInterval: 100 * time.Millisecond, RetryInterval: 100 * time.Millisecond, SendTimeout: time.Second},
					Program: &subject.Program{Sink: "http-lines", Command: []string{os.Args[0], "http-shipper", covers, "{{.Logs}}/app.log", "http://{{.SinkHost}}:{{.SinkPort}}/"}},
				}
				run, err := program.Case{Script: s, Subject: subj, FailFast: true}.Play(t.Context())
				require.NoError(t, err)
				require.Nil(t, run.Invalid)
				assert.Empty(t, run.Missed)
				stalled := false
				for _, v := range check.Delivery.Check(run.History, subj.Claims).Violations {
					stalled = stalled || len(v.Needs) == 0
				}
				assert.Equal(t, covers != "all", stalled)
			}
			running.Go(func() { t.Run(scenario+"/"+covers, test) })
		}
	}
}

func TestNoConnectionHangsForASubjectThatClaimsNoTimeout(t *testing.T) {
	for _, name := range []string{"answer-never-comes", "success-never-ends", "refusal-never-ends", "request-never-read"} {
		subj := subjects.Reference()
		for _, want := range []spec.Verdict{spec.Pass, spec.Unsupported} {
			o, err := scenarios.Run(t.Context(), subj, named(t, "sink/"+name), scenarios.Options{States: 100})
			require.NoError(t, err)
			assert.Equal(t, want, o.Verdict, "%s: %s %+v", name, o.Reason, o.Breaks)
			subj.Claims.SendTimeout = 0
		}
	}
}
