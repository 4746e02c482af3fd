package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/internal/slow"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// The test binary is also a shipper that posts each record as JSON: poster HABIT GLOB STATE URL NOTES.
func init() {
	if len(os.Args) == 7 && os.Args[1] == "poster" {
		firstTime(filepath.Join(os.Args[6], "pid-"+strconv.Itoa(os.Getpid())))
		p := &poster{habit: os.Args[2], glob: os.Args[3], state: filepath.Join(os.Args[4], "offsets"), url: os.Args[5], offsets: map[string]int{}}
		fmt.Fprintln(os.Stderr, p.run())
		os.Exit(1)
	}
}

// A poster knows a file by its name, and never syncs.
type poster struct {
	habit, glob, state, url string
	offsets                 map[string]int
	lines                   int
	stored                  []byte
	storedAt                time.Time
}

func (p *poster) run() error {
	if text, err := os.ReadFile(p.state); err == nil {
		if p.habit == "hangs-on-its-state" {
			time.Sleep(time.Hour)
		}
		if err := json.Unmarshal(text, &p.offsets); err != nil {
			return err
		}
	}
	for p.storedAt = time.Now(); ; time.Sleep(20 * time.Millisecond) {
		paths, _ := filepath.Glob(p.glob)
		for _, path := range paths {
			p.ship(path)
		}
		p.store()
	}
}

func (p *poster) store() {
	text, _ := json.Marshal(p.offsets)
	if bytes.Equal(text, p.stored) || p.habit == "stores-on-a-timer" && time.Since(p.storedAt) < 2*time.Second {
		return
	}
	if p.storedAt = time.Now(); os.WriteFile(p.state+".next", text, 0o644) == nil && os.Rename(p.state+".next", p.state) == nil {
		p.stored = text
	}
}

func (p *poster) ship(path string) {
	data, _ := os.ReadFile(path)
	if _, known := p.offsets[path]; !known && p.habit == "starts-at-the-end" {
		p.offsets[path] = len(data)
	}
	var records []string
	for line := range strings.Lines(string(data[min(p.offsets[path], len(data)):])) {
		if !strings.HasSuffix(line, "\n") {
			break
		}
		p.offsets[path] += len(line)
		switch p.lines++; {
		case p.habit == "drops-the-third" && p.lines == 3:
		case p.habit == "joins" && len(records) > 0 && !strings.HasPrefix(line, "2026-"):
			records[len(records)-1] += line
		case p.habit == "joins" && !strings.HasPrefix(line, "2026-"):
			// It waits in vain for a record that this line could continue.
		default:
			records = append(records, line)
		}
	}
	for _, record := range records {
		body, _ := json.Marshal(map[string]string{"message": strings.TrimSuffix(record, "\n")})
		for p.post(body) {
			if time.Sleep(20 * time.Millisecond); p.habit == "retries-broken-json" {
				body = []byte(`{"message":}`)
			}
		}
	}
}

func (p *poster) post(body []byte) (again bool) {
	answer, err := http.Post(p.url, "application/json", bytes.NewReader(body))
	if err != nil {
		return true
	}
	defer answer.Body.Close()
	_, _ = io.Copy(io.Discard, answer.Body)
	return answer.StatusCode >= 500
}

// judgePoster takes a poster through one scenario, which is a name or its text.
func judgePoster(t *testing.T, want spec.Verdict, habit, scenario, corpus string) (*fakeRun, spec.Result) {
	t.Helper()
	r := &fakeRun{t: t, out: t.TempDir(), notes: t.TempDir(), tmp: t.TempDir()}
	file := func(name, text string) string {
		path := filepath.Join(t.TempDir(), name)
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
		return path
	}
	if strings.Contains(scenario, "\n") {
		scenario = file("case.scenario", scenario)
	}
	args := []string{"run", "--out", r.out, "--states=0", "--scenario", scenario, "--subject", file("poster.yaml", fmt.Sprintf(`name: poster
command: ["{{.Shipwreck}}", poster, %s, "{{.Glob}}", "{{.State}}", "http://{{.SinkHost}}:{{.SinkPort}}/", %q]
sink: http-json
sink_field: message
claims: {scan_interval: 200ms, retry_interval: 200ms, delivery: at-least-once, power_loss: true}
`, habit, r.notes))}
	if corpus != "" {
		args = append(args, "--corpus", file("corpus.log", corpus))
	}
	r.cmd = exec.CommandContext(t.Context(), "shipwreck", args...)
	r.cmd.Env = append(os.Environ(), "TMPDIR="+r.tmp)
	r.cmd.Stdout, r.cmd.Stderr = &r.output, &r.output
	require.NoError(t, r.cmd.Start())
	status := map[spec.Verdict]int{spec.Fail: cli.ExitFailed, spec.Inconclusive: cli.ExitInconclusive, spec.Unsupported: cli.ExitInconclusive}[want]
	result := r.finish(status)[0]
	require.Equal(t, want.String(), result.Verdict.String(), r.output.String())
	return r, result
}

func TestASetUpIsToldFromABug(t *testing.T) {
	var stamped string
	for i := range 40 {
		stamped += fmt.Sprintf("2026-01-01T00:00:%02d INFO request %d\n", i, i)
	}
	const (
		restart    = "write app.log 2\nstart\nawait app.log#2\nwait\nstop\nstart\n"
		checkpoint = "write app.log 3\nsync app.log\nstart\nawait app.log#3\npowerloss at=sync\nwrite app.log 1\nsync app.log\n"
	)
	tests := map[string]func(*testing.T){}
	for name, c := range map[string]struct {
		habit, scenario, corpus string
		verdict                 spec.Verdict
		says                    string
		mounted                 bool
	}{
		"a multiline set-up gets the user's lines": {"joins", "start\nwrite app.log 2\n", stamped, spec.Pass, "", false},
		"and no case that needs others":            {"joins", "write app.log 3 size=40\nstart\n", stamped, spec.Unsupported, "not from the corpus", false},
		"a corpus whose lines it joins":            {"joins", "basic/control", "2026-01-01 ERROR\n  at main\n" + stamped, spec.Inconclusive, "give --corpus", false},
		"starting at the end is a set-up":          {"starts-at-the-end", "basic/control", "", spec.Inconclusive, "reads from the start", false},
		"a line from the middle is a loss":         {"drops-the-third", "write app.log 5\nstart\n", "", spec.Fail, "app.log#3", false},
		"so is broken JSON on a retry":             {"retries-broken-json", "sink down\nwrite app.log 2\nstart\nsink up\n", "", spec.Fail, "the sink complained", false},
		"and silence after a restart":              {"hangs-on-its-state", restart, "", spec.Fail, "live", false},
		"leaving out a sync spares no power loss":  {"never-syncs", checkpoint, "", spec.Fail, "the subject died", true},
		"a fault waits for a timer":                {"stores-on-a-timer", "io/one-failed-write", "", spec.Pass, "", true},
	} {
		tests[name] = func(t *testing.T) {
			t.Helper()
			if c.mounted {
				needFUSE(t)
			}
			if c.verdict != spec.Pass {
				slow.Test(t)
			}
			r, result := judgePoster(t, c.verdict, c.habit, c.scenario, c.corpus)
			assert.Contains(t, fmt.Sprint(result.Reason, result.Breaks, result.Cause), c.says, r.output.String())
		}
	}
	sideBySide(t, tests)
}
