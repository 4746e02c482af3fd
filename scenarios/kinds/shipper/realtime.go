package shipper

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// awaitReadiness ends a start with a canary, if the next step takes for granted
// that the subject is reading.
func (w *workload) awaitReadiness() error {
	if w.World.Realtime == nil || !w.Canary || !needsReadiness(w.Script, w.Current()) {
		return nil
	}
	path := CanaryPath(w.Script)
	if path == "" {
		return nil
	}
	setup, encode := w.Script.Setup, encoderOf(w.Script.Setup.Encoding)
	return w.World.Realtime.AwaitCanary(path, func(text string, startsFile bool) []byte {
		if isContainer(setup) {
			var p payload
			_ = w.appendMessages(&p, path, []byte(text)) // The text starts a record.
			return p.data
		}
		text = w.likeTheCorpus(text)
		if startsFile && (setup.Encoding == "utf-16" || setup.Encoding == "utf-32") {
			text = "\ufeff" + text
		}
		line, _ := encode([]byte(text + "\n")) // It is ASCII, or is not encoded.
		return line
	})
}

// brief tells a wait that is to end before some timer of the subject's runs out.
func brief(s *script.Step) bool { return s.Is("wait") && s.Duration > 0 && s.Duration < time.Second }

// needsReadiness reports whether step i is a start that nothing else confirms. An
// await is a canary in itself, and a stop, a kill or the end of a brief wait is meant
// to come early.
func needsReadiness(s *script.Script, i int) bool {
	return s.Steps[i].Is("start") && i+1 < len(s.Steps) && !brief(&s.Steps[i+1]) &&
		!slices.Contains([]string{"await", "settle", "stop", "kill"}, s.Steps[i+1].Name)
}

// CanaryPath names a file that the glob matches and no step touches. It is empty if
// no start needs a canary, or one would change the scenario: it would set off a
// fault that is set for the next delivery, or be retired from a spool.
func CanaryPath(s *script.Script) string {
	path := strings.NewReplacer("**/", "", "*", "canary", "?", "c").Replace(s.Setup.Glob)
	needed := false
	for i := range s.Steps {
		step := &s.Steps[i]
		if step.At != "" || step.Is("sink") || step.Path == path || step.To == path {
			return ""
		}
		needed = needed || needsReadiness(s, i)
	}
	if !needed || s.Setup.Spool || strings.Contains(path, "/") || !strings.Contains(s.Setup.Glob, "*") || !watches(s, path) {
		return ""
	}
	return path
}

// interruptsAfter reports whether step i is an await that a kill, a stop, a signal or an outage
// follows at once. If it waits for less than is written, that is to land in a backlog.
func interruptsAfter(s *script.Script, i int) bool {
	if !s.Steps[i].Is("await") || i+1 == len(s.Steps) {
		return false
	}
	next := &s.Steps[i+1]
	return next.Is("kill") && next.At == "" || next.Is("stop") || next.Is("signal") || next.Is("sink") && (next.Word == "down" || next.Word == "stall")
}

// checkBacklog confirms that a step which was to land in a backlog did.
func (w *workload) checkBacklog(s *script.Step) {
	if w.backlog == "" {
		return
	}
	if w.World.Realtime.Drain(); !w.Recorder.Undelivered(w.backlog) {
		w.Miss(s, history.BacklogGone)
	}
	w.backlog = ""
}

// WithBacklog returns the script with more lines in each write whose delivery is to
// be interrupted. A real shipper takes thousands of lines in one batch.
func WithBacklog(s *script.Script, lines int) *script.Script {
	const mostBytes = 16 << 20
	longer := *s
	longer.Steps = slices.Clone(s.Steps)
	writes := map[string]*script.Step{}
	for i := range longer.Steps {
		step := &longer.Steps[i]
		if step.Is("write") || step.Is("spool") {
			writes[step.Path] = step
		}
		if write := writes[step.Path]; interruptsAfter(s, i) && write != nil && write.Count > step.Count {
			write.Count = max(write.Count, min(lines, mostBytes/max(write.Number(script.Size), write.Number(prefixOption), 1)))
			write.Source = fmt.Sprintf("%s (lengthened to %d lines)", write.Source, write.Count)
			clear(writes)
		}
	}
	return &longer
}

// Unfinished gives the indexes of the first step that leaves a record half written and
// the last that completes one. They are equal if there are none.
func Unfinished(s *script.Script) (from, to int) {
	from = slices.IndexFunc(s.Steps, func(step script.Step) bool {
		return CutsShort(&step) && !step.Is("gzip") || step.Given(reserveOption) || leavesMessage(&step)
	})
	for i := len(s.Steps) - 1; from >= 0 && i > from; i-- {
		if s.Steps[i].Is("finish") || s.Steps[i].Is("cri") {
			return from, i
		}
	}
	return 0, 0
}

// CutsShort reports whether a step holds back the end of what it writes.
func CutsShort(s *script.Step) bool { return s.Number(firstOption) != 0 }

// LeavesLineOpen reports whether a file ever ends in something other than a line feed: half a
// line, or the NULs that stand for lines to come.
func LeavesLineOpen(s *script.Script) bool {
	return slices.ContainsFunc(s.Steps, func(step script.Step) bool {
		return CutsShort(&step) || step.Given(reserveOption) || step.Is("preallocate")
	})
}

// Bulk is about how many lines the script writes in the real world. A long line
// counts as several.
func Bulk(s *script.Script) (lines int) {
	const lineBytes = 128
	for i := range s.Steps {
		switch step := &s.Steps[i]; {
		case step.Is("flood"):
			lines += maxFlood
		case step.Is("cri"):
			lines += messageSize(step) / lineBytes
		case step.Is("write") || step.Is("spool") || step.Is("backlog") || step.Is("write-each"):
			lines += step.Count * (max(step.Number(linesOption), 1) + max(step.Number(script.Size), step.Number(realOption), step.Number(prefixOption))/lineBytes)
			lines += strings.Count(step.Text, "\n") + len(step.Text)/lineBytes
		}
	}
	return lines
}

// The steps here have one size for each world, so that a scenario can run in both.
// Time is free in the simulated world and costly in the real one. Records are the
// other way round, since a sweep writes them again for every crash state.

func readLinger(a *script.Args, s *script.Step) {
	s.Simulated.Duration = a.Duration(time.Millisecond)
	if s.Duration = a.Duration(time.Millisecond); s.Duration > script.LongWait {
		a.Fail(fmt.Errorf("the wait on a real clock may be %s at most", script.LongWait))
	}
}

func (w *workload) linger(s *script.Step) error {
	if w.World.Realtime == nil {
		return w.pass(s.Simulated.Duration)
	}
	return w.pass(s.Duration)
}

func readBacklog(a *script.Args, s *script.Step) {
	s.Path, s.Simulated.Count, s.Count = a.Path(), a.Count(1, script.MaxRecords), a.Count(1, script.MaxRecords)
	// The limits are held against the real count, and the steps against the simulated.
	if s.Count < s.Simulated.Count {
		a.Fail(errors.New("the real backlog may not be the smaller"))
	}
}

func (w *workload) writeBacklog(s *script.Step) error {
	sized := *s
	sized.Count = w.count(s)
	return w.write(&sized)
}

// count is a step's number for this world.
func (w *workload) count(s *script.Step) int {
	if w.World.Realtime == nil {
		return s.Simulated.Count
	}
	return s.Count
}

func readWriteEach(a *script.Args, s *script.Step) {
	const mostFiles = 20_000
	s.Path, s.Simulated.Count, s.Count = a.Path(), a.Count(1, mostFiles), a.Count(1, mostFiles)
	if s.Count < s.Simulated.Count {
		a.Fail(errors.New("the real number of files may not be the smaller"))
	} else if strings.Count(s.Path, "*") != 1 {
		a.Fail(errors.New("the pattern must have one *, which stands for the number of each file"))
	}
}

// numbered lists the first paths of a write-each.
func numbered(pattern string, count int) []string {
	paths := make([]string, count)
	for i := range paths {
		paths[i] = strings.Replace(pattern, "*", strconv.Itoa(i+1), 1)
	}
	return paths
}

func (w *workload) writeEach(s *script.Step) error {
	for _, path := range numbered(s.Path, w.count(s)) {
		if err := w.write(&script.Step{Path: path, Count: 1}); err != nil {
			return err
		}
	}
	return nil
}
