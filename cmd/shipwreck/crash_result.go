package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/faults/crashtest/command"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/internal/secret"
	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/reports/describe"
	"github.com/shipwreck/shipwreck/scenarios/manifest"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// A crashCase is one crash test, and what came of it.
type crashCase struct {
	test command.Test
	// ran is nil if noFUSE is set, and may be if err is.
	ran         *command.Result
	noFUSE, err error
	result      spec.Result
	hide        func(string) string
	// masked says that a saved failure had a secret taken out.
	masked bool
}

// crashSecrets are those that the command line spells out, and the credentials in the environment.
func crashSecrets(test command.Test) *secret.Set {
	secrets := manifest.Secrets(&subject.Program{Command: []string{test.Setup, test.Check, strings.Join(test.Args, " ")}})
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); secret.IsCredential(name) {
			secrets.Add(value)
		}
	}
	return secrets
}

var stopCodes = map[command.Reason]verdict.CrashCode{
	command.Failed: verdict.CommandFailed, command.NotFound: verdict.NotRun, command.NotRunnable: verdict.NotRun,
	command.OutOfTime: verdict.NotFinished, command.Flooded: verdict.TooLong, command.TooLong: verdict.TooLong,
	command.ChangedNothing: verdict.ChangedNothing, command.NothingToProtect: verdict.NothingToGuard,
}

func (c *crashCase) facts(ctx context.Context) verdict.CrashFacts {
	facts := verdict.CrashFacts{Report: c.ran.Report, CannotFail: c.ran.Sensitivity == command.CannotFail, Faults: len(c.test.Options.Faults) > 0}
	switch stop := c.ran.Stop; {
	case c.noFUSE != nil:
		facts.Stopped = verdict.NoFUSE
	case c.err != nil && ctx.Err() != nil:
		facts.Stopped = verdict.Interrupted
	case c.err != nil:
		facts.Stopped = verdict.NotRun
	case stop != nil && stop.Step == command.Setup && stop.Reason == command.Failed:
		facts.Stopped = verdict.SetupFailed
	case stop != nil:
		facts.Stopped = cmp.Or(stopCodes[stop.Reason], verdict.NotRun)
	}
	return facts
}

// finish decides, saves and tells the outcome, and returns the exit.
func (c *crashCase) finish(ctx context.Context, out *outDir) error {
	c.ran = cmp.Or(c.ran, &command.Result{})
	facts, r := c.facts(ctx), &c.result
	var code verdict.CrashCode
	r.Verdict, code = verdict.DecideCrash(facts)
	told := reports.CrashTest{Verdict: r.Verdict, Title: c.hide(c.title()), Reason: c.hidden(c.reason(code))}
	r.ReasonCode, r.ControlFailed = string(code), code == verdict.CheckFailsAnyway
	if code != "" {
		r.Reason = strings.Join(told.Reason, " ")
	}
	if report := facts.Report; report != nil && report.Control == nil {
		told.Causes, told.Notes = describe.Searched(r, report, c.ran.Words, c.hide), c.hidden(c.notes())
		r.Coverage = strings.Join(told.Notes, " ")
		for i, cause := range report.Causes {
			told.Details = append(told.Details, c.hidden(c.ran.Words.Cause(cause)))
			c.keepExample(out, &told.Causes[i], cause)
		}
	}
	var cutShort error
	if facts.Stopped == verdict.Interrupted {
		cutShort = errors.New("interrupted")
	} else if c.err != nil {
		cutShort = errors.New(c.hide(c.err.Error()))
	}
	err := out.save(spec.Results{Results: []spec.Result{*r}, Causes: told.Causes}, cutShort)
	if stop := c.ran.Stop; stop != nil && stop.Step == command.Program && (stop.Reason == command.NotFound || stop.Reason == command.NotRunnable) {
		return errors.New(r.Reason)
	}
	if out.archive == nil && len(told.Causes) > 0 {
		told.Notes = append(told.Notes, "Add --out DIR to keep each cause's files, for a look at them or for `shipwreck replay`.")
	}
	if code == verdict.CommandFailed || code == verdict.SetupFailed || code == verdict.CheckFailsAnyway {
		told.Reason = append(told.Reason, c.hidden(c.callersFileHint())...)
	}
	if c.masked {
		told.Notes = append(told.Notes, "A secret was masked in the saved check.sh or output. Put it back there if a replay needs it.")
	}
	err = cmp.Or(err, out.terminal().WriteCrashTest(told))
	out.announce()
	if r.Verdict == spec.Fail {
		// An inconclusive result has this as its reason.
		err = cmp.Or(err, cutShort)
	}
	return exitFor([]spec.Result{*r}, err)
}

// callersFileHint points out the first word of the test that names a file in the caller's directory by a relative path.
func (c *crashCase) callersFileHint() []string {
	for _, word := range slices.Concat(c.test.Args[1:], strings.Fields(c.test.Check), strings.Fields(c.test.Setup)) {
		if info, err := os.Stat(word); err == nil && info.Mode().IsRegular() && !filepath.IsAbs(word) {
			return []string{word + " is in your directory, but the test runs in a new one. Give its full path, or copy it from $SHIPWRECK_CALLER in --setup."}
		}
	}
	return nil
}

func (c *crashCase) keepExample(out *outDir, entry *spec.Cause, cause *search.Cause) {
	if out.archive != nil {
		out.archive.KeepExample(entry, func(dir string) error { return c.save(dir, *cause) })
		c.result.Replay = cmp.Or(c.result.Replay, entry.Saved)
	}
}

// save puts secrecy before an exact replay in all but the disk's own files, which a mask would corrupt.
func (c *crashCase) save(dir string, cause search.Cause) error {
	cause.Failure = c.hide(cause.Failure)
	err := c.ran.Save(dir, &cause)
	for name, text := range map[string]string{"check.sh": c.test.Check, "output": string(c.ran.Promises(cause.Crashes))} {
		if hidden := c.hide(text); hidden != text && err == nil {
			c.masked, err = true, os.WriteFile(filepath.Join(dir, name), []byte(hidden), 0o666)
		}
	}
	return err
}

func (c *crashCase) hidden(lines []string) []string {
	lines = slices.Clone(lines)
	for i, line := range lines {
		lines[i] = c.hide(line)
	}
	return lines
}

// replayCrash runs a saved check on the saved files.
func replayCrash(ctx context.Context, dir string) error {
	replayed, err := command.Replay(ctx, dir)
	switch {
	case ctx.Err() != nil:
		return exitFor(nil, errors.New("interrupted"))
	case errors.Is(err, command.ErrNoMount):
		return exitFor(nil, cmp.Or(ensureFUSE(), err))
	case err != nil:
		return err
	}
	hide := crashSecrets(command.Test{Check: replayed.Check}).Hide
	replayed.Check, replayed.Failure = hide(replayed.Check), hide(replayed.Failure)
	told := reports.CrashTest{
		Verdict: verdict.OfReplay(replayed.Failure != "", replayed.TimedOut, replayed.Timeout > 0), Title: dir, Reason: replayWords(replayed),
	}
	if err := terminal().WriteCrashTest(told); err != nil {
		return err
	}
	return exitAs(told.Verdict)
}
