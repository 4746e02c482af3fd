package describe

import (
	"fmt"
	"strings"

	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// A clauses is a sentence in the making.
type clauses []string

func (c *clauses) add(applies bool, format string, values ...any) {
	if applies {
		*c = append(*c, fmt.Sprintf(format, values...))
	}
}

// coverage says which crash states were enumerated, which were sampled, and what was not checked.
func coverage(r verdict.Result) string {
	var c clauses
	method := r.Search
	if method == spec.Sample && r.Recorded == nil {
		method = spec.NoSearch
	}
	switch method {
	case spec.Sweep, spec.SweepKills:
		c = append(c, sweep(r.Coverage))
	case spec.Random:
		c.add(true, "%d runs with goroutines, crashed at random", r.Counted+r.Inconclusive)
	case spec.Sample:
		c = append(c, recorded(r.Recorded))
		c.add(r.Unresumable, "none while a record or a fault was half done")
		c.add(r.Runs > 1, "the one that decided: %s", runs(r.Runs))
	default:
		c = append(c, runs(r.Runs))
	}
	c.add(r.OtherStates > 0, "other states of its own power losses, harshest first: %d", r.OtherStates)
	c.add(r.Inconclusive > 0 && r.Search == spec.Sample && r.Counted > 0, "runs that proved nothing: %d", r.Inconclusive)
	if r.Unswept != nil {
		c = append(c, "no crashes were added, since "+unswept(r.Unswept))
	}
	c.add(r.Unpromised > 0, "added crashes after which it lacked lines that it does not promise to keep: %d", r.Unpromised)
	c.add(r.MostRepeats > 0, "repeats after an added crash, within its claims: at most %d", r.MostRepeats)
	c.add(r.Run.Run.Recovery != nil && r.Run.Run.Recovery.Loaded, "only its recovery is played, on the saved disk")
	c.add(r.Run.Run.Recovery != nil && r.Run.Run.Recovery.OtherDevice, "under a new device number, since the old one is in use")
	c.add(r.LongerBacklog, "with a longer backlog")
	c.add(r.ReleasesUnchecked, "releases is not checked")
	p := &r.Run.Run.Process
	c.add(p.Mounted && len(p.OutsideMount) == 0, "on the mount")
	c.add(len(p.OutsideMount) > 0, "on the mount, which does not hold %s", strings.Join(p.OutsideMount, ", "))
	c.add(r.Overlap > 1, "up to %d calls at once", r.Overlap)
	c.add(p.DiskErrorExit != "" && r.Verdict == spec.Pass, "it ended after an error of the disk (%s), and was started again", p.DiskErrorExit)
	c.add(r.ScanMeasured, "scan_interval is taken as %s, from the control run", r.Run.Run.Claims.ScanInterval)
	c.add(len(r.Keeps) > 0, "what each input keeps of a record: %s", strings.Join(r.Keeps, ", "))
	return strings.Join(c, "; ")
}

func runs(n int) string {
	if n <= 1 {
		return "one run"
	}
	return fmt.Sprintf("%d runs", n)
}

func recorded(c *search.Coverage) string {
	text := fmt.Sprintf("%d states at %d of %d crash points, exhaustive at %d", c.States, c.Reached, c.Points, c.Exhausted)
	if c.KindsReached < c.Kinds {
		text += fmt.Sprintf(", none at %d of the %d kinds of point", c.Kinds-c.KindsReached, c.Kinds)
	}
	if c.KillsOnly {
		text = "kills only: " + text
	}
	if c.Ended == search.OutOfTime {
		text += ", when its time was up"
	}
	if c.InRecovery > 0 {
		text += fmt.Sprintf("; %d of them after a crash in recovery", c.InRecovery)
	}
	return fmt.Sprintf("%s; %d bad", text, c.Bad)
}

func unswept(u *verdict.Unswept) string {
	switch u.Why {
	case verdict.NoMount:
		return "that needs FUSE: " + u.Text
	case verdict.FailsOnTheMount:
		return "it fails its control run on the mount"
	case verdict.KeepsFilesOutside:
		return "no image of the disk would hold " + u.Text
	case verdict.BreaksOnlyOnTheMount:
		return "it violates " + u.Text + " on the mount, and not on real files"
	case verdict.TooLongToRecord:
		return "its run is too long to record"
	default:
		return "its recorded run proved nothing: " + Reason(u.Reason)
	}
}

func sweep(c verdict.Coverage) string {
	if c.Cut {
		return fmt.Sprintf("stopped after %d states of %d crash points", c.First+c.Second, c.Points)
	}
	how := "exhaustive"
	if c.Exhausted < c.Points {
		how = fmt.Sprintf("exhaustive at %d, sampled at %d", c.Exhausted, c.Points-c.Exhausted)
	}
	text := fmt.Sprintf("%d states of %d crash points, %s", c.First, c.Points, how)
	if c.Second > 0 {
		text += fmt.Sprintf("; %d of a second crash, sampled", c.Second)
	}
	if c.Search == spec.SweepKills {
		text = "kills only: " + text
	}
	return text
}
