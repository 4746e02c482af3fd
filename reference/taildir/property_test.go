package taildir_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/gen"
	"github.com/leanovate/gopter/prop"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
)

// A history rotates two logs in ways that destroy nothing, so every line is owed.
type history struct {
	*rig
	written []string
	// rotated holds the plain files that have been rotated away.
	rotated []string
	serial  int
}

func (h *history) line(name string) {
	h.serial++
	line := fmt.Sprintf("%d %s", h.serial, strings.Repeat("x", h.serial*h.serial%700))
	h.written = append(h.written, line)
	h.write(name, line+"\n")
}

// begin starts a generation, and lets the source get to know it.
func (h *history) begin(name string) {
	h.line(name)
	for limit := 0; !slices.Contains(h.got, h.written[len(h.written)-1]); limit++ {
		require.Less(h.t, limit, 1000, "a new file is never read")
		if _, more := h.step(); !more {
			h.now = h.now.Add(500 * time.Millisecond)
		}
	}
}

func (h *history) spare(name string) string {
	h.serial++
	h.rotated = append(h.rotated, fmt.Sprintf("%s.%d", name, h.serial))
	return h.rotated[len(h.rotated)-1]
}

func (h *history) withRotated(act func(name string)) {
	if len(h.rotated) > 0 {
		name := h.rotated[0]
		h.rotated = h.rotated[1:]
		act(name)
	}
}

var moves = []func(h *history, name string){
	(*history).line,
	(*history).line,
	func(h *history, _ string) { h.step() },
	func(h *history, _ string) { h.poll() },
	func(h *history, _ string) { h.kill() },
	func(h *history, _ string) { h.wait(time.Second) },
	func(h *history, _ string) { h.wait(3 * time.Minute) },
	func(h *history, _ string) {
		h.start()
		_, _, _ = h.source.Next()
		h.must(h.source.Resume(h.marks))
	},
	func(h *history, name string) {
		old := h.spare(name)
		h.rename(name, old)
		h.line(old)
		h.begin(name)
	},
	func(h *history, name string) {
		h.copy(name, h.spare(name))
		h.rewrite(name, "")
		h.begin(name)
	},
	func(h *history, name string) {
		h.copy(name, h.spare(name))
		h.step()
		h.remove(name)
		h.begin(name)
	},
	func(h *history, _ string) { h.withRotated(func(old string) { h.rename(old, h.spare(old)) }) },
	func(h *history, _ string) { h.withRotated(func(old string) { h.compress(old, old+".gz") }) },
}

func TestEveryLineArrivesOnceHoweverTheLogsRotate(t *testing.T) {
	parameters := gopter.DefaultTestParametersWithSeed(1)
	parameters.MinSuccessfulTests, parameters.MaxSize = 500, 60
	properties := gopter.NewProperties(parameters)
	properties.Property("exactly once", prop.ForAll(func(picks []int, glob string, maxOpen, batch int) string {
		h := &history{rig: newRig(t, glob)}
		h.options.MaxOpen, h.options.BatchRecords = maxOpen, batch
		names := []string{"a.log", "b.log"}
		for _, name := range names {
			h.begin(name)
		}
		for _, pick := range picks {
			moves[pick/2](h, names[pick%2])
		}
		h.wait(time.Hour)
		if !slices.Equal(slices.Sorted(slices.Values(h.got)), slices.Sorted(slices.Values(h.written))) || len(h.errs) > 0 {
			return fmt.Sprintf("wrote %.4q, got %.4q, errors %v\n%s", h.written, h.got, h.errs, &h.log)
		}
		return ""
	}, gen.SliceOf(gen.IntRange(0, 2*len(moves)-1)), gen.OneConstOf("*.log", "*"), gen.OneConstOf(1, 3, 0), gen.OneConstOf(1, 0)))
	properties.TestingRun(t, gopter.NewFormatedReporter(false, 100, t.Output()))
}

// Whatever a power loss takes back, the lines that are left arrive once.
func TestPowerLossAtEverySync(t *testing.T) {
	for name, rotate := range map[string]func(*rig){
		"rename":   func(r *rig) { r.rename("app.log", "app.log.1") },
		"remove":   func(r *rig) { r.remove("app.log") },
		"truncate": func(r *rig) { r.copy("app.log", "app.log.1"); r.rewrite("app.log", "") },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "app.log*")
			// Garbage can be a deleted file's lines, which would rightly arrive again.
			profile := faults.Posix
			profile.Garbage = false
			r.use(faults.New(faults.Options{Profile: profile, Now: r.options.Now}))
			crashes := 0
			crash := func(faults.Call) {
				states, _ := r.disk.Crash().States(faults.Limit{States: 40})
				for _, state := range states {
					crashes++
					recoverFrom(t, r, state)
				}
			}
			r.before = crash
			r.write("app.log", "")
			r.disk.Sync()
			for _, step := range []func(*rig){
				func(r *rig) { r.write("app.log", "one\n") },
				func(r *rig) { r.write("app.log", "two\n") },
				rotate,
				func(r *rig) { r.write("app.log", "three\n") },
			} {
				step(r)
				r.wait(2 * time.Second)
				crash(faults.Call{})
			}
			r.expect("one", "two", "three")
			require.Greater(t, crashes, 10)
		})
	}
}

func recoverFrom(t *testing.T, crashed *rig, state *faults.State) {
	t.Helper()
	r := newRig(t, "app.log*")
	r.now, r.marks, r.got = crashed.now, maps.Clone(crashed.marks), slices.Clone(crashed.got)
	r.use(state.Boot(faults.Options{Now: r.options.Now}))
	r.wait(2 * time.Second)
	for _, line := range []string{"one", "two", "three"} {
		arrived := len(slices.DeleteFunc(slices.Clone(r.got), func(got string) bool { return got != line }))
		require.LessOrEqual(t, arrived, 1, "%s after %v", line, state.Lost())
		for _, entry := range state.List() {
			if slices.Contains(strings.SplitAfter(entry.Data, "\n"), line+"\n") {
				require.Equal(t, 1, arrived, "%s after %v", line, state.Lost())
			}
		}
	}
}
