package crashtest

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/internal/usertext"
)

// A result is a [search.Report] that the helper has put into words.
type result struct {
	// Control is nil unless the check fails with no crash.
	Control  []string
	Findings []finding
	Coverage search.Coverage
	// Covered is the Coverage in words.
	Covered []string

	session *session
}

// A finding is a cause. Its disks stay in the helper: the State of a crash only tells a
// power loss from a kill.
type finding struct {
	search.Cause
	Summary string
	Lines   []string
	// Kept is the helper's number for the disk of the example, and acked are its promises.
	Kept  int
	acked []string
}

// idle reports whether the workload changed nothing, so that there was nothing to crash.
func (r *result) idle() bool { return r.Control == nil && r.Coverage.Points <= 1 }

// A causeCollector is a [testing.TB] that also wants each cause as data. The tests of other
// projects' known bugs use one, to tell the reported bug from any other.
type causeCollector interface {
	CollectCause(cause search.Cause, summary string)
}

// report prints the result, saves the examples that fail tb, and fails it.
func (r *result) report(tb testing.TB) {
	tb.Helper()
	if r.Control != nil {
		tb.Error(strings.Join(r.Control, "\n"))
		return
	}
	folder := ""
	for i, f := range r.Findings {
		if collector, ok := tb.(causeCollector); ok {
			collector.CollectCause(f.Cause, f.Summary)
		}
		text := strings.Join(f.Lines, "\n")
		switch {
		case f.Standing == search.Excused:
			tb.Log(text)
		case fuzzWorker():
			// The minimiser fails many inputs. Go names the last, and a run of that saves the state.
			tb.Error(text)
		default:
			if dir, err := r.save(tb, &folder, i); err != nil {
				tb.Errorf("%s\nthe state could not be saved: %v", text, err)
			} else {
				tb.Errorf("%s\nreplay: %s", text, replayCommand(dir, r.session.t.Name()))
			}
		}
	}
	switch {
	case r.idle() && len(r.Findings) == 0:
		// A fuzzer is bound to come up with an input that does nothing.
		if !strings.HasPrefix(tb.Name(), "Fuzz") {
			tb.Error("crashtest: Workload changed nothing in its directory, so no crash was tested")
		}
	case (r.Coverage.States == 0 || r.Coverage.TooSmall) && !tb.Failed() && !fuzzWorker():
		// One slow input among many is no finding.
		tb.Errorf("crashtest: too few crash states were checked to prove anything\n%s", strings.Join(r.Covered, "\n"))
	default:
		tb.Log(strings.Join(r.Covered, "\n"))
	}
}

// save puts finding i into the folder, which it makes if it is still empty.
func (r *result) save(tb testing.TB, folder *string, i int) (dir string, err error) {
	tb.Helper()
	if *folder == "" {
		// Without -artifacts, go test removes the artifact directory.
		parent := os.TempDir()
		if artifacts := flag.Lookup("test.artifacts"); artifacts != nil && artifacts.Value.String() == "true" {
			parent = tb.ArtifactDir()
		}
		if parent, err = filepath.Abs(parent); err == nil {
			*folder, err = os.MkdirTemp(parent, "shipwreck-failure-") //nolint:usetesting // It must outlive the test.
		}
		if err != nil {
			return "", fmt.Errorf("making a directory: %w", err)
		}
	}
	dir = filepath.Join(*folder, strconv.Itoa(i+1))
	return dir, r.session.save(dir, r.Findings[i])
}

// printable keeps all of a user's text, on indented lines that cannot drive a terminal.
func printable(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, "  "+usertext.Printable(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
	}
	return strings.Join(lines, "\n")
}
