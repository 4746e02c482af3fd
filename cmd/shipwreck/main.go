// Command shipwreck tests whether a log shipper or a write-ahead log loses,
// repeats or mangles data when things go wrong.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/cmd/shipwreck/refcmd"
	"github.com/shipwreck/shipwreck/internal/suggest"
	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A second signal ends the program at once, unless it is the first one over again: timeout(1)
	// signals both its child and its group, and so in effect does Ctrl-C after a restart in a namespace.
	const sameSignal = 100 * time.Millisecond
	context.AfterFunc(ctx, func() { time.AfterFunc(sameSignal, stop) })
	root, began := newRoot(), false
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) { began = cmd.HasParent() }
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !began {
		if failure := withdrawUnparsed(cmd, os.Args[1:]); failure != nil {
			err = fmt.Errorf("%w; %w", err, failure)
		}
	}
	status := cli.ExitOK
	if exit, ok := errors.AsType[cli.ExitError](err); ok {
		status, err = exit.Status, exit.Cause
	} else if err != nil {
		status = cli.ExitUsage
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "shipwreck:", usertext.Printable(err.Error()))
	}
	os.Exit(status)
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "shipwreck",
		Short: "Find the ways in which a program loses, repeats or mangles data",
		Long: `Find the ways in which a program loses, repeats or mangles data when things go wrong.
It may be a log shipper, a write-ahead log, a store, or any command that writes files.

Exit status: 0 nothing failed; 1 something failed; 2 bad usage or input;
3 nothing failed, but something was inconclusive or nothing could be tested.`,
		Example: `  shipwreck crash --setup 'seq 1000 > f' -- gzip f
  shipwreck run --subject tail --scenario rotation/truncate-and-regrow --out out
  shipwreck run --subject my-shipper.yaml --out out`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		Args:          cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				cmd.SetOut(cmd.ErrOrStderr())
				return cli.ExitError{Status: cli.ExitUsage, Cause: cmd.Help()}
			}
			return unknownCommand(cmd, args[0])
		},
	}
	root.SetVersionTemplate(versionLine)
	root.SetFlagErrorFunc(explainFlag)
	addGroup(root, "Test a program:", newRun(), newCrash(), newReplay(), newExplore(), newBench(), newMount())
	addGroup(root, "Use saved results:", newReport(), newGate())
	addGroup(root, "See what is available:", newList(), newDoctor())
	addGroup(root, "Run the reference, which is shipwreck's own shipper, log and broker:", refcmd.Commands()...)
	addCompletion(root)
	return root
}

// Help lists commands in the order in which a newcomer needs them.
func init() { cobra.EnableCommandSorting = false }

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

// flagsOnly refuses arguments, with advice on what was probably meant.
func flagsOnly(advice string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("%s takes flags only, not %q; %s", cmd.Name(), args[0], advice)
		}
		return nil
	}
}

func unknownCommand(root *cobra.Command, word string) error {
	var names []string
	for _, sub := range root.Commands() {
		names = append(names, sub.Name())
	}
	return suggest.Unknown("command", word, names)
}

func explainFlag(cmd *cobra.Command, err error) error {
	if !cmd.HasParent() && cmd.Flags().NArg() > 0 {
		// The flag is wrong only because the command before it is.
		return unknownCommand(cmd, cmd.Flags().Arg(0))
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	if letters := unknown.GetSpecifiedShortnames(); letters != "" {
		// What follows is a value, which can be a secret.
		letters, _, _ = strings.Cut(letters, "=")
		return suggest.Unknown("flag", "-"+letters, names)
	}
	return suggest.Unknown("flag", "--"+unknown.GetSpecifiedName(), names)
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" }

func terminal() reports.Terminal {
	return reports.Terminal{Out: os.Stdout, Colour: isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == ""}
}

// exitFor turns results, and the error that cut them short if any, into the exit.
func exitFor(results []spec.Result, cause error) error {
	verdicts := map[spec.Verdict]int{}
	for _, r := range results {
		verdicts[r.Verdict]++
	}
	switch {
	case verdicts[spec.Fail] > 0:
		return cli.ExitError{Status: cli.ExitFailed, Cause: cause}
	case cause != nil || verdicts[spec.Inconclusive] > 0:
		return cli.ExitError{Status: cli.ExitInconclusive, Cause: cause}
	case verdicts[spec.Pass]+verdicts[spec.Limit] == 0:
		return cli.ExitError{Status: cli.ExitInconclusive, Cause: errors.New("nothing was exercised: no selected case is supported")}
	default:
		return nil
	}
}

// exitAs gives the status of a verdict on many results, when the output has said it all.
func exitAs(verdict spec.Verdict) error {
	switch verdict {
	case spec.Pass:
		return nil
	case spec.Fail:
		return cli.ExitError{Status: cli.ExitFailed}
	default:
		return cli.ExitError{Status: cli.ExitInconclusive}
	}
}
