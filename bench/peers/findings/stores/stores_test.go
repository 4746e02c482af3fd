package stores

import (
	"errors"
	"flag"
	"testing"
	"time"

	"github.com/shipwreck/shipwreck/faults/crashtest"
)

// segmentBytes makes a few records fill a file, so that short runs start new ones.
const segmentBytes = 16 << 10

var (
	states   = flag.Int("states", 4000, "how many crash states to check of each store")
	seed     = flag.Uint64("seed", 0, "the seed of the operations and the states")
	duration = flag.Duration("duration", time.Minute, "how long to search each store")
	created  = flag.Bool("created", false, "begin with an empty store, so that its creation is not crashed")
	noFault  = flag.Bool("no-faults", false, "leave out errors of the disk")
	kills    = flag.Bool("kills-only", false, "leave out power losses")
)

func options() crashtest.Options {
	o := crashtest.Options{States: *states, Seed: *seed, Duration: *duration, KillsOnly: *kills}
	if *noFault {
		o.Faults = []crashtest.FaultKind{}
	}
	return o
}

func runKeyValue(t *testing.T, test crashtest.KeyValueTest) {
	t.Helper()
	if test.Options = options(); *created {
		test.Setup = func(dir string) error {
			store, err := test.Open(dir)
			if err != nil || store.Close == nil {
				return err
			}
			return store.Close()
		}
	}
	crashtest.RunKeyValue(t, test)
}

func runLog(t *testing.T, test crashtest.LogTest) {
	t.Helper()
	if test.Options = options(); *created {
		test.Setup = func(dir string) error {
			log, err := test.Open(dir)
			if err != nil {
				return err
			}
			return log.Close()
		}
	}
	crashtest.RunLog(t, test)
}

// found is the answer of a Get whose store tells of a missing key by an error.
func found(value []byte, err, missing error) ([]byte, bool, error) {
	if errors.Is(err, missing) {
		return nil, false, nil
	}
	return value, err == nil, err
}
