package script

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func (r *run) announceStep(step string) {
	if r.real != nil {
		r.real.Announce(step)
	}
}

// awaitReadiness ends a start with a canary, if the next step takes for granted
// that the subject is reading.
func (r *run) awaitReadiness() error {
	if r.real == nil || !r.Canary || !r.script.needsReadiness(len(r.outcome.Steps)-1) {
		return nil
	}
	path := r.script.CanaryPath()
	if path == "" {
		return nil
	}
	setup, encode := r.script.Setup, encoderOf(r.script.Setup.Encoding)
	return r.real.AwaitCanary(path, func(text string, startsFile bool) []byte {
		if setup.CRI {
			var p payload
			r.appendCRI(&p, path, "stdout", "F", []byte(text))
			return p.data
		}
		if startsFile && (setup.Encoding == "utf-16" || setup.Encoding == "utf-32") {
			text = "\ufeff" + text
		}
		line, _ := encode([]byte(text + "\n")) // It is ASCII.
		return line
	})
}

// brief tells a wait that is to end before some timer of the subject's runs out.
func (s *Step) brief() bool { return s.is("wait") && s.duration > 0 && s.duration < time.Second }

// needsReadiness reports whether step i is a start that nothing else confirms. An
// await is a canary in itself, and a stop, a kill or the end of a brief wait is meant
// to come early.
func (s *Script) needsReadiness(i int) bool {
	return s.Steps[i].is("start") && i+1 < len(s.Steps) && !s.Steps[i+1].brief() &&
		!slices.Contains([]string{"await", "settle", "stop", "kill"}, s.Steps[i+1].name)
}

// CanaryPath names a file that the glob matches and no step touches. It is empty if
// no start needs a canary, or one would change the scenario: it would spring a
// fault that is set for the next delivery, or be retired from a spool.
func (s *Script) CanaryPath() string {
	path := strings.NewReplacer("**/", "", "*", "canary", "?", "c").Replace(s.Setup.Glob)
	needed := false
	for i := range s.Steps {
		step := &s.Steps[i]
		if step.at != "" || step.is("sink") || step.path == path || step.to == path {
			return ""
		}
		needed = needed || s.needsReadiness(i)
	}
	if !needed || s.Setup.Spool || strings.Contains(path, "/") || !strings.Contains(s.Setup.Glob, "*") || !s.watches(path) {
		return ""
	}
	return path
}

// interruptsAfter reports whether step i is an await that a kill, a stop or an outage
// follows at once. If it waits for less than is written, that is to land in a backlog.
func (s *Script) interruptsAfter(i int) bool {
	if !s.Steps[i].is("await") || i+1 == len(s.Steps) {
		return false
	}
	next := &s.Steps[i+1]
	return next.is("kill") && next.at == "" || next.is("stop") || next.is("sink") && (next.word == "down" || next.word == "stall")
}

// checkBacklog confirms that a step which was to land in a backlog did.
func (r *run) checkBacklog(s *Step) {
	if r.backlog == "" {
		return
	}
	if r.real.Drain(); !r.Recorder.undelivered(r.backlog) {
		r.unmet(s, history.BacklogGone)
	}
	r.backlog = ""
}

// WithBacklog returns the script with more lines in each write whose delivery is to
// be interrupted. A real shipper takes thousands of lines in one batch.
func (s *Script) WithBacklog(lines int) *Script {
	const mostBytes = 16 << 20
	longer := *s
	longer.Steps = slices.Clone(s.Steps)
	writes := map[string]*Step{}
	for i := range longer.Steps {
		step := &longer.Steps[i]
		if step.is("write") || step.is("spool") {
			writes[step.path] = step
		}
		if write := writes[step.path]; s.interruptsAfter(i) && write != nil && write.count > step.count {
			write.count = max(write.count, min(lines, mostBytes/max(write.size, write.prefix, 1)))
			write.Source = fmt.Sprintf("%s (lengthened to %d lines)", write.Source, write.count)
			clear(writes)
		}
	}
	return &longer
}

// Unfinished gives the indexes of the first step that leaves a record half written and
// the last that completes one. They are equal if there are none.
func (s *Script) Unfinished() (from, to int) {
	from = slices.IndexFunc(s.Steps, func(step Step) bool {
		return step.first != 0 || step.reserve || step.is("cri") && step.word == "P"
	})
	for i := len(s.Steps) - 1; from >= 0 && i > from; i-- {
		if s.Steps[i].is("finish") || s.Steps[i].is("cri") {
			return from, i
		}
	}
	return 0, 0
}

// Bulk is about how many lines the script writes in the real world. A long line
// counts as several.
func (s *Script) Bulk() (lines int) {
	const lineBytes = 128
	for i := range s.Steps {
		switch step := &s.Steps[i]; {
		case step.is("flood"):
			lines += maxFlood
		case step.is("write") || step.is("spool") || step.is("backlog"):
			lines += step.count * (max(step.lines, 1) + max(step.size, step.prefix)/lineBytes)
			lines += strings.Count(step.text, "\n") + len(step.text)/lineBytes
		}
	}
	return lines
}

// Control returns a script that asks for the same features of a shipper, with plain
// lines and no faults, or nil if it asks for none. If a shipper fails that, the fault
// is in the way that it is set up.
func (s *Script) Control() *Script {
	if len(s.Features()) == 0 {
		return nil
	}
	const lines = " 3 size=15\n"
	glob, steps := "*.log", "write app.log"+lines+"start\n"
	verb := "write"
	if s.Setup.Spool {
		glob, verb = s.Setup.Glob, "spool"
	}
	switch {
	case slices.Contains(s.needs, spec.FeatureMarks):
		steps = verb + ` a.log "\xff\xfeo\x00n\x00e\x00\n\x00" yields="one"` + "\n" + verb + " b.log" + lines + "start\n"
	case slices.Contains(s.needs, spec.FeatureArchives):
		steps = verb + ` a.log "(\xb5/\xfd \x05)\x00\x00zstd\n" yields="zstd"` + "\nstart\n"
	case s.Setup.Spool:
		steps = "spool a.log" + lines + "start\n"
	case s.Setup.SkipToEnd:
		steps += "wait\nwrite app.log" + lines
	case s.readsGzip():
		glob, steps = "app.log*", "write old"+lines+"gzip old app.log.1.gz\nremove old\n"+steps
	case strings.Contains(s.Setup.Glob, "**"):
		glob, steps = "**/*.log", "write pod/main/app.log"+lines+"start\n"
	case s.Setup.Multiline != "":
		steps = "framing multiline\nwrite app.log 2 lines=3\nstart\n"
	}
	control, err := Parse("control", []byte(steps))
	if err != nil {
		panic(fmt.Sprintf("a built-in control is broken: %v", err))
	}
	control.Setup, control.needs = s.Setup, s.needs
	control.Setup.Glob = glob
	return control
}
