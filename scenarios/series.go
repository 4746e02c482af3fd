package scenarios

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A series is the runs of one case.
type series []*attempt

// proof is a run whose fail no single stall of the machine can explain: it was calm,
// the program did not come back from a kill, or a run of another round failed too.
func (s series) proof() *attempt {
	accusers := slices.DeleteFunc(slices.Clone(s), func(a *attempt) bool { return !a.accuses() })
	if i := slices.IndexFunc(accusers, (*attempt).sure); i >= 0 {
		return accusers[i]
	}
	if len(accusers) > 0 && accusers[0].round != accusers[len(accusers)-1].round {
		return accusers[0]
	}
	return nil
}

// wantsRound repeats any break once, and once more while a fail lacks proof.
func (s series) wantsRound(round int) bool {
	if round == 1 {
		return len(s[0].judgement.Violations) > 0
	}
	return round == 2 && s.proof() == nil && slices.ContainsFunc(s, (*attempt).accuses)
}

func (s series) count(is func(*attempt) bool) (n int) {
	for _, a := range s {
		if is(a) {
			n++
		}
	}
	return n
}

// decisive is the run that gives the verdict, with the reason if that is inconclusive.
func (s series) decisive() (a *attempt, reason string) {
	if a = s.proof(); a != nil {
		return a, ""
	}
	switch i := slices.IndexFunc(s, (*attempt).accuses); {
	case i < 0:
		return s[0], s[0].doubt
	case s[i].killedFromOutside():
		return s[i], fmt.Sprintf("it failed only when it was killed from outside (%s), as by a machine that is short of memory", s[i].run.Death)
	default:
		return s[i], fmt.Sprintf("it failed only while the machine stalled, for %s on end", s[i].run.LongestStall.Round(time.Millisecond))
	}
}

func (t *trial) conclude(all series) {
	a, reason := all.decisive()
	j, run := a.judgement, a.run
	sum := run.History.SHA256()
	t.HistorySHA256, t.Runs, t.Coverage = hex.EncodeToString(sum[:]), len(all), "one run"
	if t.Runs > 1 {
		t.Coverage = fmt.Sprintf("%d runs", t.Runs)
	}
	if a.played.Script != t.Scenario.script {
		t.Coverage += ", with a longer backlog"
	}
	if !program.ChecksRelease(t.Subject) {
		t.Coverage += "; releases is not checked"
	}
	for i := range run.History {
		if kind := run.History[i].Kind; kind == history.Killed || kind == history.PowerLost {
			t.CrashStates++
		}
	}
	for i, b := range j.Violations {
		j.Violations[i].Runs = all.count(func(other *attempt) bool {
			return breaksAll(other.judgement, check.Result{Violations: []spec.Violation{b}})
		})
	}
	if t.Extents = all.extents(j); len(j.Violations) > 0 {
		t.BrokenRuns = all.count(func(other *attempt) bool {
			return len(other.judgement.Violations) > 0 && other.accuses() == a.accuses()
		})
	}
	t.Scenario = &Scenario{name: t.Scenario.name, script: a.played.Script}
	if a.played.Mounted {
		t.Profile, t.Coverage = machine.Profile.Name, t.Coverage+"; on the mount"
	}
	if len(run.OffTheMount) > 0 {
		t.Coverage += ", which does not hold " + strings.Join(run.OffTheMount, ", ")
	}
	if a.moot() {
		t.concludeMoot(a)
		return
	}
	if t.decide(j, &run.Run, reason, script.Replay{Profile: t.Profile, Choices: run.Machine.Plan}); reason != "" {
		t.Verdict, t.Reason = spec.Inconclusive, reason
	}
	if t.Verdict == spec.Pass {
		if run.Fell != "" {
			t.Coverage += fmt.Sprintf("; it ended after an error of the disk (%s), and was started again", run.Fell)
		}
		return
	}
	t.Cause = run.Machine.Explain()
	if run.Fell != "" {
		t.Cause = append(t.Cause, fmt.Sprintf("it ended after an error of the disk (%s), and that counts as a crash", run.Fell))
	}
	if run.IgnoredStop {
		t.Cause = append(t.Cause, fmt.Sprintf("it was killed %s after SIGTERM, and that counts as a crash", program.StopPatience))
	}
	if t.CrashStates == 0 && !slices.Contains(a.played.Script.Powers(), script.SinkFaults) && leavesAnswersUnread(run) {
		t.Cause = append(t.Cause, "it closed a connection with an answer unread, and that counts as a lost acknowledgement")
	}
	t.Cause = append(t.Cause, lastWords(run)...)
	t.Evidence = t.evidence(run)
}

// concludeMoot is no limit, since that would say that the program had met the scenario's
// fault and broken no claim. What it did break is still told, with the evidence.
func (t *trial) concludeMoot(a *attempt) {
	run, reason := a.run, a.run.Moot
	if len(a.judgement.Violations) > 0 {
		t.decide(a.judgement, &run.Run, reason, script.Replay{Profile: t.Profile, Choices: run.Machine.Plan})
		var clauses []string
		for _, clause := range t.Broken {
			clauses = append(clauses, string(clause))
		}
		reason += "; the other steps showed a limit: " + strings.Join(clauses, ", ")
		sum := run.History.SHA256()
		t.HistorySHA256, t.Cause = hex.EncodeToString(sum[:]), run.Machine.Explain()
		t.Evidence = t.evidence(run)
	}
	t.Verdict, t.Reason, t.Broken, t.CrashStates = spec.Unsupported, reason, []spec.Clause{}, 0
}

// leavesAnswersUnread holds for a run that has no kill and no sink fault.
func leavesAnswersUnread(run *program.Run) bool {
	return slices.ContainsFunc(run.History, func(e history.Event) bool { return e.Kind == history.AckLost })
}

// lastWords are what the sink and the program had to say.
func lastWords(run *program.Run) (lines []string) {
	if len(run.Complaints) > 0 {
		lines = append(lines, "the sink complained: "+run.Complaints[0])
	}
	if stderr := strings.TrimSpace(run.Stderr); stderr != "" {
		lines = append(lines, fmt.Sprintf("its last line on standard error: %.300s", stderr[strings.LastIndexByte(stderr, '\n')+1:]))
	}
	return lines
}
