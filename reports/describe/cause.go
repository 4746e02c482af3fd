package describe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A phrase words a trigger. Those with one lead share it, as in "when a log is copied and truncated".
type phrase struct {
	trigger    spec.Trigger
	lead, rest string
}

const (
	aLogIs  = "when a log is"
	aLine   = "when a line"
	theSink = "when the sink"
	itIs    = "when it is"
	when    = "when"
)

// phrases are in the order in which a sentence has them.
var phrases = []phrase{
	{spec.Container, "in", "container logs"},
	{spec.Spooled, "in", "a spool directory"},
	{spec.Multiline, "with", "multiline records"},
	{spec.OtherCharset, "with", "an encoding other than UTF-8"},
	{spec.LongRecord, "with", "long records"},
	{spec.ManyLogs, "with", "many logs"},
	{spec.OddName, "with", "unusual file names"},
	{spec.Linked, "with", "linked files"},
	{spec.SpecialFile, "with", "a named pipe among the logs"},
	{spec.Batched, "with", "batches"},
	{spec.Concurrent, "with", "concurrent calls"},
	{spec.Retention, "with", "retention"},
	{spec.SmallBuffer, "with", "a small buffer"},
	{spec.FewDescriptors, "with", "few file descriptors"},
	{spec.HalfLine, aLine, "is left half written"},
	{spec.NULs, aLine, "holds NUL bytes"},
	{spec.Blanks, aLine, "is empty or has white space at an end"},
	{spec.NotUTF8, aLine, "is not valid UTF-8"},
	{spec.Multibyte, aLine, "has multibyte characters"},
	{spec.EqualLines, aLine, "equals another"},
	{spec.NewLog, aLogIs, "new"},
	{spec.NewDir, aLogIs, "in a new directory"},
	{spec.HeldOpen, aLogIs, "held open by its writer"},
	{spec.Rotated, aLogIs, "rotated"},
	{spec.Copied, aLogIs, "copied"},
	{spec.Renamed, aLogIs, "renamed"},
	{spec.Compressed, aLogIs, "compressed"},
	{spec.Truncated, aLogIs, "truncated"},
	{spec.Regrown, aLogIs, "truncated and grows back"},
	{spec.Removed, aLogIs, "removed"},
	{spec.WrittenLate, aLogIs, "written to after its rotation"},
	{spec.Unreadable, aLogIs, "unreadable for a while"},
	{spec.MovedDir, when, "a directory of logs is moved or removed"},
	{spec.WhileDown, "", "while the shipper is down"},
	{spec.SameStart, when, "two logs start with the same bytes"},
	{spec.ReusedInode, when, "a new log reuses an inode number"},
	{spec.Retimed, when, "file times are coarse or jump"},
	{spec.OtherDevice, when, "the disk gets a new device number"},
	{spec.ShortReads, when, "a read comes back short"},
	{spec.SinkFault, theSink, "misbehaves"},
	{spec.Outage, theSink, "is down"},
	{spec.Disconnects, theSink, "closes or resets connections"},
	{spec.SinkBusy, theSink, "asks for a retry (429, 5xx)"},
	{spec.SinkSilent, theSink, "is slow to answer"},
	{spec.Refusal, theSink, "refuses a request (4xx)"},
	{spec.Redirected, theSink, "redirects"},
	{spec.LostAck, when, "an acknowledgement is lost"},
	{spec.Trimmed, when, "the log is trimmed or cut"},
	{spec.Resent, when, "a batch is sent again"},
	{spec.RolledBack, when, "a transaction is rolled back"},
	{spec.ResumedRead, when, "a reader resumes"},
	{spec.StateDamaged, when, "its own files are damaged"},
	{spec.DiskError, when, "its disk gives an error"},
	{spec.DiskFull, when, "its disk is full"},
	{spec.FailedSync, when, "a sync fails"},
	{spec.SkipsToEnd, itIs, "set to skip old lines"},
	{spec.Behind, itIs, "behind with its reading"},
	{spec.Signalled, itIs, "sent a signal such as SIGHUP"},
	{spec.Restarted, itIs, "restarted"},
	{spec.Killed, itIs, "killed"},
	{spec.PowerLost, when, "the power fails"},
	{spec.LogUndone, when, "a power failure undoes a change to a log"},
	{spec.Idle, "", "after a quiet time"},
}

// circumstances words some triggers, as in "when a log is renamed and the shipper is killed".
func circumstances(triggers []spec.Trigger, shipper bool) string {
	var words []string
	unknown, last := slices.Clone(triggers), phrase{}
	for _, p := range phrases {
		if !slices.Contains(triggers, p.trigger) {
			continue
		}
		unknown = slices.DeleteFunc(unknown, func(t spec.Trigger) bool { return t == p.trigger })
		switch subject, isClause := strings.CutPrefix(p.lead, when); {
		case p.trigger == spec.WhileDown && last.lead != aLogIs && last.trigger != spec.MovedDir:
			words = append(words, opening(words), "a log is rotated", p.rest)
		case p.lead == "":
			words = append(words, p.rest)
		case p.lead == last.lead:
			words = append(words, "and", p.rest)
		case p.lead == itIs && shipper && opening(words) != when:
			words = append(words, "and the shipper is", p.rest)
		case isClause:
			words = append(words, opening(words)+subject, p.rest)
		default:
			words = append(words, p.lead, p.rest)
		}
		last = p
	}
	for _, t := range unknown {
		// It is a later release's.
		words = append(words, "("+string(t)+")")
	}
	return strings.Join(words, " ")
}

func opening(words []string) string {
	if slices.ContainsFunc(words, func(w string) bool { return strings.HasPrefix(w, when) }) {
		return "and"
	}
	return when
}

// effects have the words for a shipper, and those for a store if they differ.
var effects = map[spec.Clause][2]string{
	spec.NoLoss:       {"loses lines", "loses records"},
	spec.Intact:       {"mangles lines", "mangles records"},
	spec.Atomic:       {"keeps half of a batch"},
	spec.Live:         {"stalls or dies"},
	spec.Linearizable: {"reorders lines", "gives answers that no order of the calls explains"},
	spec.Detects:      {"does not report damage"},
	spec.Retires:      {"marks a spooled file as done too early or never"},
	spec.Releases:     {"keeps deleted files open", "holds on to what it should release"},
	spec.NoRepeat:     {"repeats lines", "repeats records"},
	spec.ExactlyOnce:  {"repeats lines", "repeats records"},
}

// Effect says what a subject does that violates the clause, as in "loses lines".
func Effect(clause spec.Clause, shipper bool) string {
	words := effects[clause]
	if shipper {
		words[1] = ""
	}
	return cmp.Or(words[1], words[0], "violates "+string(clause))
}

// Cause fills in the words of one that was made out from the results of scenarios.
func Cause(c spec.Cause) spec.Cause {
	effect := Effect(c.Effect, c.Shipper)
	c.Summary = strings.TrimSpace(strings.ToUpper(effect[:1]) + effect[1:] + " " + When(c))
	if i := slices.IndexFunc(c.Remedies, func(r spec.TestedRemedy) bool { return r.Cases > 0 && r.TestedOn != "" }); i >= 0 {
		c.Remedy = c.Remedies[i].Setting
	}
	return c
}

// When is the part of such a cause's summary that follows its effect. It is empty if the results do not say.
func When(c spec.Cause) string {
	switch {
	case len(c.Lost) > 0:
		return lostChanges(c.Lost)
	case c.Unclear:
		return "for a reason that these cases do not show"
	case c.Triggers != nil && len(c.Triggers) == 0:
		return "even with no fault or rotation"
	default:
		return circumstances(c.Triggers, c.Shipper)
	}
}

func lostChanges(lost []spec.LostChange) string {
	const named = 2
	var paths []string
	for _, change := range lost[:min(len(lost), named)] {
		paths = append(paths, change.Path)
	}
	where := strings.Join(paths, ", ")
	if len(lost) > named {
		where += fmt.Sprintf(" or %d more", len(lost)-named)
	}
	switch {
	case lost[0].Torn:
		return "when a power failure tears a write to " + where
	case lost[0].Dir:
		return "when the power fails before it has synced the directory " + where
	default:
		return "when the power fails before it has synced " + where
	}
}
