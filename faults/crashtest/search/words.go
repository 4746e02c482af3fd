package search

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/internal/usertext"
)

// Words tell a report to people. All that they return is safe to print on a terminal.
type Words struct {
	// Root is the program's directory on the disk. Paths below it are shown from there.
	Root string
	// FirstCall is [Coverage.FirstCall], which is shown as call 1.
	FirstCall int
	// Promise returns what a run promised between two marks. It may be nil.
	Promise func(run RunID, from, to int) string
	// WholeFailure keeps all of what a check said, and not only its start and its end.
	WholeFailure bool
}

// Summary tells a cause in one line.
func (w Words) Summary(c *Cause) string {
	var text string
	switch c.Kind {
	case MissingSync:
		text = fmt.Sprintf("%s is not synced before the program %s", w.change(c.Lost), w.event(c.Opens, false))
		if !c.Opens.Promise && c.Opens.Call.Call == c.Lost.Change.Call {
			text += " again"
		}
	case TornWrite:
		text = fmt.Sprintf("a crash in the middle of %s is not recovered from", w.change(c.Lost))
	case NotAtomic:
		text = "a crash after the program " + w.event(c.Opens, false)
		if c.Closes.Op != 0 {
			text += ", and before it " + w.does(c.Closes.Call) + ","
		}
		text += " is not recovered from"
	case MishandledFault:
		text = fmt.Sprintf("%s when the program %s is not recovered from", faultWords[c.Fault.Kind], w.does(c.Fault.At.Call))
	case Hang:
		text = "the check does not end after a crash"
	case Unexplained:
		if text = "a crash leaves a bad state, for a reason that was not found"; c.Standing == Unproved {
			text = "the check gives different answers for the same state"
		}
	}
	if len(c.Crashes) > 1 && c.Standing != Unproved {
		text = "in recovery, " + text
	}
	return usertext.Printable(text)
}

var faultWords = map[FaultKind]string{IOError: "an I/O error", ShortWrite: "a short write", FullDisk: "a full disk"}

var whereWords = map[Where]string{
	NoCrash:       "on any filesystem, with no crash",
	AfterKill:     "after a kill, on any filesystem",
	OnExt4:        "on ext4, after a power loss",
	AllowedOnExt4: "only under POSIX, after a power loss; ext4's journal nearly always prevents this state, but does not promise to",
	NotOnExt4:     "only under POSIX, after a power loss; ext4 does not leave this state",
}

// Where says where a cause is real.
func (w Words) Where(c *Cause) string {
	hostile := func(crash Crash) bool { return crash.State != nil && crash.State.Crash().Profile().UnsafeSectors }
	if c.Where == NotOnExt4 && slices.ContainsFunc(c.Crashes, hostile) {
		return "on a hostile disk, after a power loss; ext4 does not leave this state"
	}
	if c.Kind == MishandledFault && c.Where == OnExt4 && c.Fault.At.Op == faults.OpSync {
		return whereWords[c.Where] + ", since a sync that fails drops its pages; that is reported of ext4, and not calibrated"
	}
	if c.Replaces && c.Where == OnExt4 {
		return whereWords[c.Where] + "; the window is short, since ext4 starts to write the data at such a rename"
	}
	if c.InsideBlock {
		return whereWords[c.Where] + " that tears a write inside a 4 KiB block"
	}
	return whereWords[c.Where]
}

// Crashes tells the fault and the crashes of a cause's example.
func (w Words) Crashes(c *Cause) (lines []string) {
	if c.Fault != nil {
		lines = labelled("fault", fmt.Sprintf("%s at %s", faultWords[c.Fault.Kind], w.call(c.Fault.At)))
	}
	for i, crash := range c.Crashes {
		if c.Where != NoCrash {
			lines = append(lines, labelled([]string{"crash", "then"}[min(i, 1)], w.crash(crash, i > 0, c.Lost.Call))...)
		}
	}
	return lines
}

// Cause tells a cause in about a dozen lines, which follow its summary.
func (w Words) Cause(c *Cause) []string {
	lines := append(w.failure(c.Failure), w.Crashes(c)...)
	lines = append(lines, labelled("fix", w.fix(c))...)
	if others := w.otherPaths(c); others != "" {
		lines = append(lines, labelled("files", others)...)
	}
	if c.Standing != Unproved {
		lines = append(lines, labelled("real", w.Where(c))...)
	}
	return append(lines, labelled("states", w.states(c))...)
}

// failure keeps the start and the end of a long text, since either may have the reason.
func (w Words) failure(text string) []string {
	const mostLines, mostBytes = 8, 400
	if w.WholeFailure {
		return labelled("check", text)
	}
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if left := len(lines) - mostLines; left > 1 {
		lines = slices.Concat(lines[:mostLines/2], []string{fmt.Sprintf("… %d more lines", left)}, lines[left+mostLines/2:])
	}
	for i, line := range lines {
		if len(line) > mostBytes {
			lines[i] = line[:mostBytes] + "…"
		}
	}
	return labelled("check", strings.Join(lines, "\n"))
}

func labelled(label, text string) (lines []string) {
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		lines, label = append(lines, fmt.Sprintf("%-7s %s", label, usertext.Printable(strings.ReplaceAll(line, "\t", "    ")))), ""
	}
	return lines
}

func (w Words) crash(c Crash, inRecovery bool, toBlame int) string {
	who := "the program"
	if inRecovery {
		who = "its recovery"
	}
	when := "after " + w.call(c.After)
	switch {
	case c.Next.Op == 0 && c.After.Op == 0:
		when = "once " + who + " had ended"
	case c.Next.Op == 0:
		when += ", the last"
	case c.After.Op == 0:
		when = "before " + w.call(c.Next)
	}
	if c.State == nil && c.Next.Op == 0 {
		return who + " ended, and the power stayed on"
	}
	if c.MidCall {
		return fmt.Sprintf("%s was killed in the middle of %s, and %d bytes were not written", who, w.call(c.After), c.State.Lost()[0].PartLost)
	}
	if c.State == nil {
		return who + " was killed " + when
	}
	losses := c.State.Lost()
	if len(losses) == 0 {
		return "power was lost " + when + ", and everything survived"
	}
	const mostLosses = 3
	from := max(0, slices.IndexFunc(losses, func(l faults.Loss) bool { return l.Call == toBlame }))
	shown := losses[from:min(len(losses), from+mostLosses)]
	text := "power was lost " + when + ", and this did not survive:"
	for _, loss := range shown {
		text += "\n  " + w.loss(loss)
	}
	if more := len(losses) - len(shown); more > 0 {
		text += fmt.Sprintf("\n  and %s", plural(more, "other change"))
	}
	return text
}

func (w Words) loss(l faults.Loss) string {
	l.Change.Call, l.MissingSync = w.shown(l.Change.Call), faults.Call{Path: w.syncTarget(l)}
	l.Call, l.WaitsFor = w.number(l.Call), w.number(l.WaitsFor)
	return l.String()
}

func (w Words) syncTarget(l faults.Loss) string {
	switch path := w.path(l.MissingSync.Path); {
	case l.MissingSync.Op != faults.OpSyncDir:
		return path
	case path == ".":
		return "the working directory"
	default:
		return "the directory " + path
	}
}

func (w Words) fix(c *Cause) string {
	switch {
	case c.Kind == MissingSync:
		sync := "fsync"
		if c.Mapped {
			sync = "msync"
		}
		fix := fmt.Sprintf("%s %s after call %d, and before it %s", sync, w.syncTarget(c.Lost), w.number(c.SyncAfter), w.event(c.Opens, true))
		if len(c.Paths) > 1 {
			fix += ",\nand likewise for each of these"
		}
		return fix
	case c.Kind == TornWrite && c.Lost.Change.Op != faults.OpWrite:
		return "no sync can help; recovery has to allow for that call being half done"
	case c.Kind == TornWrite:
		fix := "no sync can help; recovery has to recognise an unfinished write, as by a checksum, and drop it"
		if c.Tears != 0 {
			fix += "\nit fails when the write is " + strings.Join(c.Tears.Names(), ", or ")
		}
		return fix
	case c.Kind == NotAtomic && c.Opens.Promise && c.Closes.Op != 0:
		return fmt.Sprintf("make that promise only after %s", w.call(c.Closes))
	case c.Kind == NotAtomic && c.Closes.Op != 0:
		return fmt.Sprintf("no sync can help; have calls %d to %d take effect in one step, as by renaming a finished file,\nor have recovery finish or undo them",
			w.number(c.Opens.Call.Number), w.number(c.Closes.Number))
	case c.Kind == NotAtomic:
		return "once it " + w.event(c.Opens, true) + ", the recovery leaves what the next one refuses"
	case c.Kind == MishandledFault:
		return "after that error, keep what was there, take back what was half done, and promise nothing that rests on it"
	case c.Kind == Hang && c.Standing == Unproved:
		return "if the recovery is only slow, allow it more time; if it hangs, set a timeout, and this fails"
	case c.Kind == Hang:
		return "find what the recovery waits for in the saved state"
	case c.Standing == Unproved:
		return "make the check rest on its own directory alone, or run one check at a time"
	default:
		return "allow more time, or look at the saved state"
	}
}

func (w Words) otherPaths(c *Cause) string {
	const mostShown = 4
	if len(c.Paths) < 2 {
		return ""
	}
	var shown []string
	for _, path := range slices.Sorted(slices.Values(c.Paths))[:min(len(c.Paths), mostShown)] {
		shown = append(shown, w.path(path))
	}
	if len(c.Paths) > mostShown {
		shown = append(shown, "and more")
	}
	return strings.Join(shown, ", ")
}

func (w Words) states(c *Cause) string {
	bad := plural(max(1, c.States), "bad state")
	switch {
	case c.Kind == Hang:
		return plural(max(1, c.States), "state") + " with no answer"
	case c.Kind != MissingSync:
		return bad
	case !c.Confirmed():
		return bad + "; not confirmed, since that sync alone did not cure the example"
	}
	added, result := "that sync", "none is left"
	if c.Jointly > 0 {
		added = "that sync and those of the other causes"
	}
	if c.Cured < c.States {
		result = fmt.Sprintf("%d of them pass", c.Cured)
	}
	return fmt.Sprintf("%s; confirmed: with %s put into the recording, %s", bad, added, result)
}

func (w Words) number(call int) int { return call - max(w.FirstCall, 1) + 1 }

func (w Words) path(path string) string {
	switch below, inside := strings.CutPrefix(path, w.Root+"/"); {
	case w.Root == "" || path == "":
		return usertext.Printable(path)
	case path == w.Root:
		return "."
	case inside:
		return usertext.Printable(below)
	default:
		return usertext.Printable(".." + strings.TrimSuffix(path, "/"))
	}
}

func (w Words) shown(c faults.Call) faults.Call {
	return faults.Call{Op: c.Op, Path: w.path(c.Path), NewPath: w.path(c.NewPath)}
}

func (w Words) call(c Call) string {
	return fmt.Sprintf("call %d (%s)", w.number(c.Number), w.shown(c.Call))
}

// callWords have a call as a verb and as a noun, each with room for its path.
var callWords = map[faults.Op][2]string{
	faults.OpCreate:   {"creates %s", "the creation of %s"},
	faults.OpWrite:    {"writes to %s", "a write to %s"},
	faults.OpSync:     {"syncs %s", "a sync of %s"},
	faults.OpSyncDir:  {"syncs the directory %s", "a sync of the directory %s"},
	faults.OpTruncate: {"truncates %s", "the truncation of %s"},
	faults.OpRename:   {"renames %s", "the rename of %s"},
	faults.OpRemove:   {"removes %s", "the removal of %s"},
	faults.OpMkdir:    {"creates the directory %s", "the creation of the directory %s"},
	faults.OpLink:     {"links %s", "the link from %s"},
	faults.OpSymlink:  {"creates the link %s", "the creation of the link %s"},
	faults.OpChmod:    {"sets the mode of %s", "the mode of %s"},
	faults.OpChown:    {"sets the owner of %s", "the owner of %s"},
	faults.OpChtimes:  {"sets the times of %s", "the times of %s"},
}

func (w Words) phrase(c faults.Call, form int) string {
	paths := w.path(c.Path)
	if c.NewPath != "" {
		paths += " to " + w.path(c.NewPath)
	}
	return strings.Replace(callWords[c.Op][form], "%s", paths, 1)
}

func (w Words) does(c faults.Call) string { return w.phrase(c, 0) }

func (w Words) change(l faults.Loss) string { return w.phrase(l.Change.Call, 1) }

func (w Words) event(e Event, numbered bool) string {
	const mostBytes = 60
	switch {
	case !e.Promise && numbered:
		return fmt.Sprintf("%s (call %d)", w.does(e.Call.Call), w.number(e.Call.Number))
	case !e.Promise:
		return w.does(e.Call.Call)
	case w.Promise == nil:
		return "makes a promise"
	default:
		return fmt.Sprintf("promises %.*q", mostBytes, strings.TrimSpace(w.Promise(e.Run, e.From, e.To)))
	}
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
