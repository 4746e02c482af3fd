// Package describe puts a [verdict.Result] into words, in the forms that are stored: a
// [spec.Result], a transcript and a folder of evidence. Nothing reads those words back to
// decide anything, so they can be changed freely.
//
// Its names may change from one release to the next.
package describe

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// Result leaves out the fields that say which case it is.
func Result(r verdict.Result) spec.Result {
	out := spec.Result{
		Verdict: r.Verdict, Broken: []spec.Clause{}, Extents: r.Extents, AsWritten: r.AsWritten, Runs: r.Runs, BrokenRuns: r.BrokenRuns,
		CrashStates: r.CrashStates, HistorySHA256: hex.EncodeToString(r.HistorySHA256), Search: r.Search,
	}
	if r.Reason != nil {
		out.Reason, out.ReasonCode = Reason(r.Reason), string(r.Reason.Code)
	}
	if out.ControlFailed = r.Control != nil; out.ControlFailed && r.Control.Run != nil {
		out.Cause = lastOutput(r.Control.Run.Run)
	}
	if r.Run == nil {
		return out
	}
	out.Counts, out.Coverage = r.Run.Checked.Counts, coverage(r)
	out.Exhaustive = r.Search == spec.Sweep && !r.Cut && r.Exhausted == r.Points
	var clauses []string
	for _, v := range r.Violations {
		out.Breaks = append(out.Breaks, violation(v))
		out.Broken, clauses = append(out.Broken, v.Clause), append(clauses, string(v.Clause))
	}
	out.Broken = slices.Compact(out.Broken)
	if r.Verdict == spec.Unsupported && len(clauses) > 0 {
		out.Broken, out.Reason = []spec.Clause{}, out.Reason+"; the other steps showed a limit: "+strings.Join(slices.Compact(clauses), ", ")
	}
	if HasEvidence(r) {
		out.Cause = append(cause(r.Run.Run), otherCauses(r)...)
	}
	return out
}

// HasEvidence reports whether the deciding run has something to show.
func HasEvidence(r verdict.Result) bool {
	return r.Run != nil && (len(r.Violations) > 0 || r.Verdict == spec.Inconclusive)
}

var hazards = map[spec.Hazard]string{
	spec.InodeReuse: "inode reuse", spec.NewDevice: "a new device number", spec.SharedHeaders: "shared headers",
	spec.SplitCharacters: "split characters", spec.ShortFiles: "short files", spec.PassingErrors: "passing errors",
	spec.Regrowth: "a file that is truncated and grows back", spec.UnreadAtRename: "unread lines in an open, rotated file",
	spec.UsualRotation: "its own rotation",
}

func violation(v verdict.Violation) spec.Violation {
	detail := v.Detail
	if v.BeforePowerLoss {
		detail = "before any power loss, " + detail
	}
	if v.Hazard != "" {
		detail += "; it declares this as a limit, but no limit excuses " + hazards[v.Hazard]
	}
	if e := v.Excuse; e != nil && len(e.Unobserved) > 0 {
		detail += fmt.Sprintf("; it took a kind of state that has not been seen on a real ext4 (%s)", e.Unobserved[0])
	} else if e != nil && e.StagedBy != "" {
		detail += fmt.Sprintf("; the scenario stages a state that has not been seen on a real ext4 (%s)", e.StagedBy)
	}
	return spec.Violation{Clause: v.Clause, Claimed: v.Claimed(), Detail: detail, Needs: v.Needs, Count: v.Count, Runs: v.Runs, Disclaimed: v.Disclaimed}
}

// cause tells a run's crashes and what they destroyed, and what the subject had to say.
func cause(run *verdict.Run) (lines []string) {
	p, crashes, found := &run.Process, run.Crashes, exampleOf(run)
	if found != nil {
		crashes = crashes[:len(crashes)-len(found.Crashes)]
	}
	for _, c := range crashes {
		lines = append(lines, crash(c)...)
	}
	if found != nil {
		lines = append(lines, tell("cause: ", found)...)
	}
	if p.SyncsUnseen && len(lines) > 0 {
		lines = append(lines, "this system does not let its calls of sync and syncfs be seen, so they saved nothing")
	}
	if p.DiskErrorExit != "" {
		lines = append(lines, fmt.Sprintf("it ended after an error of the disk (%s), and that counts as a crash", p.DiskErrorExit))
	}
	if p.KilledAfter > 0 {
		lines = append(lines, fmt.Sprintf("it was killed %s after SIGTERM, and that counts as a crash", p.KilledAfter))
	}
	if p.UnreadAnswer {
		lines = append(lines, "it closed a connection with an answer unread, and that counts as a lost acknowledgement")
	}
	return append(lines, lastOutput(run)...)
}

// exampleOf returns the cause that a run is the example of, or nil.
func exampleOf(run *verdict.Run) *verdict.Cause {
	if run.Recovery == nil {
		return nil
	}
	return run.Recovery.Cause
}

func tell(heading string, c *verdict.Cause) []string {
	lines := []string{heading + c.Words.Summary(c.Cause)}
	for _, line := range c.Words.Cause(c.Cause) {
		lines = append(lines, "  "+line)
	}
	return lines
}

// otherCauses tells what else the search found. Past the first few it gives each a line.
func otherCauses(r verdict.Result) (lines []string) {
	const toldInFull = 2
	others := slices.DeleteFunc(slices.Clone(r.Causes), func(c *verdict.Cause) bool { return c == exampleOf(r.Run.Run) })
	for i, c := range others {
		told := tell("the search also found: ", c)
		if i >= toldInFull {
			told = []string{fmt.Sprintf("%s (%s)", told[0], c.Words.Where(c.Cause))}
		}
		lines = append(lines, told...)
	}
	return lines
}

func lastOutput(run *verdict.Run) (lines []string) {
	p := &run.Process
	if len(p.Complaints) > 0 {
		lines = append(lines, "the sink complained: "+p.Complaints[0])
	}
	if reported := run.History.Indexes(history.Reported); len(reported) > 0 {
		return append(lines, "its last error: "+run.History[reported[len(reported)-1]].Text)
	}
	if stderr := strings.TrimSpace(p.Stderr); stderr != "" {
		lines = append(lines, fmt.Sprintf("its last line on standard error: %.300s", stderr[strings.LastIndexByte(stderr, '\n')+1:]))
	}
	return lines
}

func crash(c verdict.Crash) []string {
	var when string
	switch c.When {
	case verdict.AtStep:
		when = "where the scenario says"
	case verdict.BetweenSteps:
		when = fmt.Sprintf("between two steps, after call %d", c.Calls)
	case verdict.BeforeCall:
		when = fmt.Sprintf("before call %d (%s)", c.Calls+1, c.Next)
	case verdict.BeforeDelivery:
		when = "before the sink took a delivery"
	case verdict.BeforeAck:
		when = "before the sink acknowledged a delivery"
	case verdict.AfterAck:
		when = "just after an acknowledgement"
	}
	if c.State == nil {
		return []string{"the subject was killed " + when}
	}
	lost := c.State.Lost()
	if len(lost) == 0 {
		return []string{"power was lost " + when + ", and every change survived"}
	}
	const shown = 8
	lines := []string{"power was lost " + when + ", and this did not survive:"}
	for _, loss := range lost[:min(len(lost), shown)] {
		lines = append(lines, "  "+loss.String())
	}
	if len(lost) > shown {
		lines = append(lines, fmt.Sprintf("  and %d more changes", len(lost)-shown))
	}
	return lines
}
