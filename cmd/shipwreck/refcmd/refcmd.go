// Package refcmd has the commands that run the reference: ship, wal, broker, produce,
// consume and topics.
//
// The tests that run these commands as processes are in the directory above, where the
// test binary is already the whole program.
//
// Its names may change from one release to the next.
package refcmd

import (
	"context"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

// Commands returns the commands in the order in which help lists them.
func Commands() []*cobra.Command {
	return []*cobra.Command{newShip(), newWAL(), newBroker(), newProduce(), newConsume(), newTopics()}
}

// ignoreReopenSignals is for daemons. A postrotate script sends one of the first three to have
// files reopened, which needs no signal here. SIGPIPE comes when the reader of the log goes away.
func ignoreReopenSignals() {
	signal.Ignore(syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGPIPE)
}

func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}
