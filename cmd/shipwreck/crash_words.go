package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/faults/crashtest/command"
	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (c *crashCase) title() string {
	const longest = 100
	// The title is for reading and not for pasting, so a script is only set off and put on one line.
	// A secret is hidden before it is cut, or its beginning might be too short to be known.
	words := c.hidden(c.test.Args)
	for i, word := range words {
		if parts := strings.Fields(word); len(parts) != 1 {
			words[i] = "'" + strings.Join(parts, " ") + "'"
		}
	}
	line := c.hide(strings.Join(words, " "))
	if short := fmt.Sprintf("%.*s", longest, line); short != line {
		line = short + "…"
	}
	if report := c.ran.Report; report != nil && len(report.Causes) > 0 {
		return line + ": " + counted(len(report.Causes), "cause")
	}
	return line
}

// reason explains a verdict where its causes do not.
func (c *crashCase) reason(code verdict.CrashCode) []string {
	switch {
	case c.result.Verdict == spec.Limit:
		return []string{
			"A crash can do harm, but only on a disk that does more than a real ext4 has been seen to do.",
			"Give --profile to be judged by all that a crash model allows.",
		}
	case code == "":
		return nil
	case code == verdict.NoFUSE:
		return []string{"The simulated disk cannot be mounted: " + c.noFUSE.Error()}
	case code == verdict.Interrupted:
		return []string{"It was interrupted."}
	case code == verdict.CheckFailsAnyway:
		return c.ran.Words.Control(c.ran.Report.Control)
	case code == verdict.Unproved:
		return []string{"A state was bad, but that may be the check's own doing."}
	case code == verdict.CheckCannotFail:
		return []string{
			"The check cannot fail: it also passes when the files are missing, empty or garbled.",
			"Have it read the data, and exit with a status other than 0 if that is wrong.",
		}
	case code == verdict.NoFaultFired:
		return []string{"None of the faults was tried."}
	case c.err != nil:
		return []string{c.err.Error()}
	case c.ran.Stop != nil:
		return stopWords(c.ran.Stop, c.test.Args[0])
	default:
		return []string{"Too few states were checked to prove anything. Raise --duration or --states."}
	}
}

var stepWords = map[command.Step]string{command.Setup: "set-up", command.Program: "command", command.Check: "check"}

func stopWords(stop *command.Stop, program string) []string {
	var text string
	switch step := stepWords[stop.Step]; stop.Reason {
	case command.Failed:
		text = fmt.Sprintf("The %s fails with no crash at all (%s).", step, stop.Status)
	case command.NotFound:
		text = fmt.Sprintf("command %q was not found", program)
		if strings.ContainsAny(program, " \t\n|;>") {
			text += "; COMMAND goes through no shell, so give its words apart, or use sh -c"
		}
	case command.NotRunnable:
		text = fmt.Sprintf("cannot run the %s: %v", step, stop.Err)
	case command.OutOfTime:
		text = fmt.Sprintf("The %s had not ended when the time was up. It has to end by itself; if it is only slow, raise --duration.", step)
	case command.Flooded:
		text = fmt.Sprintf("The %s printed more than the limit of %d MiB.", step, command.MaxOutput>>20)
	case command.TooLong:
		text = fmt.Sprintf("The %s was stopped: %v. Give it less to do.", step, stop.Err)
	case command.ChangedNothing:
		text = "The command changed nothing in its working directory, which alone is on the simulated disk. Give it relative paths."
	case command.NothingToProtect:
		text = "No file had data before the command ran, so the default check has nothing to guard. Give a --setup or a --check."
	}
	return append([]string{text}, lastLines(stop.Output)...)
}

// lastLines sets off the end of a program's output.
func lastLines(output string) (lines []string) {
	const most = 10
	for line := range strings.Lines(strings.TrimSpace(output)) {
		lines = append(lines, fmt.Sprintf("  %.400s", strings.TrimRight(line, "\r\n")))
	}
	return lines[max(0, len(lines)-most):]
}

// notes say what a search covered, and what else bears on its verdict.
func (c *crashCase) notes() []string {
	ran := c.ran
	byDefault, coverage := c.test.Check == "", ran.Report.Coverage
	if byDefault {
		coverage.PromisedAtEnd = 0 // That check reads no promises.
	}
	notes := ran.Words.Coverage(coverage)
	add := func(applies bool, format string, values ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, values...))
		}
	}
	add(byDefault && ran.Replaced == 0 && c.result.Verdict == spec.Pass,
		"The command replaced no old file, so this shows only that old data stays. To judge new data, give a --check.")
	add(ran.Guess != "" && c.result.Verdict != spec.Fail, "The default check took it that %s. If that is wrong, give a --check.", usertext.Printable(ran.Guess))
	add(byDefault && len(ran.Report.Causes) > 0, "The default check compares bytes. A store that repairs its files when it is opened needs a --check.")
	add(!byDefault && ran.Sensitivity == command.Untried && c.result.Verdict == spec.Pass, "There was no time to see whether the check can fail at all.")
	add(strings.Contains(c.test.Check, "SHIPWRECK_OUTPUT") && ran.PrintedNothing(),
		"The command printed nothing on standard output, so the check was given no promises. Standard error does not count.")
	for _, step := range slices.Compact(slices.Clone(ran.LeftRunning)) {
		add(true, "The %s left processes running, and they were killed.", stepWords[step])
	}
	add(ran.SyncsUnseen, "This system does not let calls of sync and syncfs be seen, so any that were made saved nothing.")
	add(ran.NoNamespace != nil, "Checks ran one at a time: %v.", ran.NoNamespace)
	if d := ran.FaultsLeftOut; d != nil {
		add(d.Stop == nil, "Faults were left out: %s differs from run to run, so they need a --check.", d.Path)
		add(d.Stop != nil, "Faults were left out, since a second run with no fault did not end as the first did.")
	}
	return notes
}

func replayWords(r *command.Replayed) []string {
	lines := []string{"The default check was run on the saved files."}
	if r.Check != "" {
		lines = append([]string{"The saved check.sh was run on the saved files:"}, lastLines(r.Check)...)
	}
	switch {
	case r.TimedOut:
		lines = append(lines, "It did not end.")
	case r.Failure == "":
		lines = append(lines, "It passes.")
	default:
		lines = slices.Concat(lines, []string{"It fails:"}, lastLines(r.Failure))
	}
	if r.Failure != r.Saved {
		lines = slices.Concat(lines, []string{"When they were saved, it said:"}, lastLines(r.Saved))
	}
	if r.Check != "" && r.Dir != r.SavedDir {
		lines = append(lines, fmt.Sprintf("The directory was %s then, and had to be %s this time.", r.SavedDir, r.Dir))
	}
	return lines
}
