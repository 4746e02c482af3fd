package peers

import (
	"os/exec"
	"testing"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// Each of these cases would accuse logtail2 or since of a fault in the loop that runs it, or in how it was unpacked.
func TestLoopsAddNoFaultOfTheirOwn(t *testing.T) {
	for _, c := range []struct {
		name, subject, scenario string
		tolerated               []spec.Clause
	}{
		{"logtail2 finds its rotation rules", "logtail", "rotation/rename-while-stopped", nil},
		{"its warning is no record", "logtail", "rotation/truncate-while-stopped", nil},
		{"a stop lets logtail2 finish", "logtail", "crash/stop-during-backlog", nil},
		{"a stop lets since finish", "since", "crash/stop-during-backlog", nil},
		{"no file is no failure", "since", "basic/empty-directory-at-start", nil},
		{"a failed run is a crash", "since", "io/one-failed-write", []spec.Clause{spec.ExactlyOnce}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := bundled(t, c.subject)
			// The command is the shell's.
			if _, err := exec.LookPath(s.Program.Version[0]); err != nil {
				skip(t, err.Error())
			}
			assertPasses(t, s, catalogued(t, c.scenario), c.tolerated...)
		})
	}
}
