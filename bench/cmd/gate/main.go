// Gate checks that the reference has not become slower. Run it from the root of the
// module. bench/cmd/gate/README.md gives the method.
//
//	gate counts [-update] [-baseline FILE]
//	gate time [-rounds N] [-run REGEXP] OLD [NEW]
//
// It exits with 1 if a count differs or the new build is slower, and with 2 if it
// could not run or could not tell.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/shipwreck/shipwreck/bench/internal/gate"
)

const (
	exitFailed     = 1
	exitCannotTell = 2
)

var errUsage = errors.New(`usage:
  gate counts [-update] [-baseline FILE]
  gate time [-rounds N] [-run REGEXP] OLD [NEW]
OLD and NEW are git revisions, or binaries of this command. NEW is the working tree by default`)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

func run(ctx context.Context, args []string, out, stderr io.Writer) (code int) {
	err := errUsage
	if len(args) > 0 {
		flags := flag.NewFlagSet("gate "+args[0], flag.ContinueOnError)
		flags.SetOutput(stderr)
		switch args[0] {
		case "counts":
			err = counts(flags, args[1:], out)
		case "time":
			err = compare(ctx, flags, args[1:], out)
		case "lap":
			err = sample(args[1:], out)
		}
	}
	if err == nil || errors.Is(err, flag.ErrHelp) {
		return 0
	}
	fmt.Fprintln(stderr, "gate:", err)
	if errors.Is(err, gate.ErrCountsDiffer) || errors.Is(err, errSlower) {
		return exitFailed
	}
	return exitCannotTell
}
