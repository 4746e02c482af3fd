package reports

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func wasPlayed(r spec.Result) bool { return hasHistory(r) || r.CrashStates > 0 }

// hasHistory is false for a crash-tested command, which has no records to count.
func hasHistory(r spec.Result) bool { return r.HistorySHA256 != "" }

// note says in a few printable words what stands behind a verdict.
func note(r spec.Result) string {
	switch {
	case len(r.Broken) > 0:
		names := strings.Join(printable(r.Broken), ", ")
		if r.AsWritten == spec.Pass {
			return names + ", after an added crash"
		}
		if r.Runs > 1 {
			return fmt.Sprintf("%d of %d runs: %s", r.BrokenRuns, r.Runs, names)
		}
		return names
	case r.ControlFailed:
		return "a control run failed"
	case r.Verdict == spec.Unsupported:
		return usertext.Printable(r.Reason)
	case r.Verdict != spec.Pass || r.World != spec.WorldSimulated:
		return ""
	case r.Exhaustive:
		return "exhaustive"
	case r.Search == spec.SweepKills:
		return "kills only"
	case r.Search == spec.NoSearch:
		return "as written"
	default:
		return "sampled"
	}
}

// problems are the results with the given verdicts, in that order. A failed control
// gives one for all the cases that it held back: those that would be shown alike but for
// their names.
func problems(results []spec.Result, verdicts ...spec.Verdict) (found []spec.Result) {
	heldBack := map[[2]string]int{}
	for _, r := range results {
		if r.ControlFailed {
			heldBack[[2]string{r.Subject, r.Reason}]++
		}
	}
	for _, verdict := range verdicts {
		for _, r := range results {
			if r.Verdict != verdict {
				continue
			}
			if key := [2]string{r.Subject, r.Reason}; r.ControlFailed {
				if heldBack[key] == 0 {
					continue
				} else if heldBack[key] > 1 {
					r.Scenario = plural(heldBack[key], "case")
				}
				delete(heldBack, key)
			}
			found = append(found, r)
		}
	}
	return found
}

// explanation gives the reason, the violations and their cause, as text that is not yet printable.
func explanation(r spec.Result) (lines []string) {
	if r.Reason != "" {
		lines = append(lines, r.Reason)
	}
	for _, v := range r.Breaks {
		label := string(v.Clause)
		if !v.Claimed {
			label += " (not claimed)"
		}
		if r.Runs > 1 {
			label += fmt.Sprintf(", in %d of %d runs", v.Runs, r.Runs)
		}
		lines = append(lines, label+": "+v.Detail)
		if c := v.Disclaimed; c != nil {
			lines = append(lines, "  its documentation says so: "+c.Why+" <"+c.Source+">")
		} else if !v.Claimed && len(v.Needs) > 0 {
			lines = append(lines, "  it is no fail, since "+notClaimed(v.Needs, v.Clause))
		}
	}
	if r.Damage != (spec.Damage{}) {
		lines = append(lines, "of the corrupt deliveries, "+damageText(r.Damage))
	}
	if text := excusedText(r); text != "" {
		lines = append(lines, text)
	}
	return append(lines, r.Cause...)
}

func damageText(d spec.Damage) string {
	var parts []string
	for _, kind := range []struct {
		count int
		words string
	}{{d.Split, "a piece of a line that arrived in several"}, {d.Cut, "only part of a line"}, {d.Mangled, "bytes that no line has"}, {d.Stray, "a line that was not to be shipped"}} {
		if kind.count > 0 {
			parts = append(parts, fmt.Sprintf("%s held %s", grouped(kind.count), kind.words))
		}
	}
	return strings.Join(parts, ", and ")
}

var excuseWords = map[spec.Excuse]string{
	spec.DestroyedUnread: "destroyed before it could be read", spec.NeverSynced: "taken from its log by a power loss",
	spec.NeverTaken: "always refused by the sink", spec.NotDue: "out of any shipper's reach",
}

// excusedMissing counts the lines that never arrived and were not owed. For a store, and in results
// that do not tell, it counts all the records that were not owed.
func excusedMissing(r spec.Result) (n int) {
	if !r.Shipper {
		return r.Excused
	}
	for _, count := range r.ExcusedMissing {
		n += count
	}
	return n
}

// excusedText is empty unless there are such lines.
func excusedText(r spec.Result) string {
	var reasons []string
	for _, excuse := range slices.Sorted(maps.Keys(r.ExcusedMissing)) {
		reasons = append(reasons, grouped(r.ExcusedMissing[excuse])+" "+cmp.Or(excuseWords[excuse], string(excuse)))
	}
	if reasons == nil {
		return ""
	}
	return fmt.Sprintf("%s never arrived in all, of which this many are not held against it: %s", plural(r.Lost+excusedMissing(r), "line"), strings.Join(reasons, ", "))
}

// explanationWithReplay is printable, and for a file that lies beside results.json.
func explanationWithReplay(r spec.Result) []string {
	lines := explanation(r)
	if r.Replay != "" {
		lines = append(lines, "replay: "+replayCommand(r.Replay))
	}
	return printable(lines)
}

func printable[Text ~string](lines []Text) []string {
	shown := make([]string, len(lines))
	for i, line := range lines {
		shown[i] = clipped(string(line))
	}
	return shown
}

// clipped is printable, and short enough that no one line can swamp a report.
func clipped(text string) string {
	const longest = 2000
	if kept := fmt.Sprintf("%.*s", longest, text); len(kept) < len(text) {
		return usertext.Printable(kept) + "…"
	}
	return usertext.Printable(text)
}

func grouped(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return grouped(n) + " " + noun
}

func replayCommand(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return "shipwreck replay " + shellWord(path)
}

// shellWord quotes a word in printable characters, so that a command that shows it
// can be pasted.
func shellWord(word string) string {
	special := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("._/-+:,", r)
	}
	switch {
	case word != "" && !strings.ContainsFunc(word, special):
		return word
	case usertext.Printable(word) == word:
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	// A shell without $'…' takes this for a dollar and a quoted word, which is wrong but harmless.
	var quoted strings.Builder
	for _, b := range []byte(word) {
		if special(rune(b)) {
			fmt.Fprintf(&quoted, `\%03o`, b)
		} else {
			quoted.WriteByte(b)
		}
	}
	return "$'" + quoted.String() + "'"
}
