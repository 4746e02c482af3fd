package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestShipToBrokerIsExactlyOnceWithBothEndsKilled(t *testing.T) {
	t.Parallel()
	const rounds, linesPerRound = 18, 3000
	s := newBrokerDir(t, "--segment-bytes", "256KiB", "--max-frame", "64KiB")
	s.up()
	startShipper := func() *shipProcess { return s.start("--to", "broker://"+s.address+"/lines", "--batch", "200") }
	shipper, client := startShipper(), s.client()
	awaitStored := func(count int) {
		shipper.await(fmt.Sprint(count, " stored lines"), func() bool {
			_, next, err := client.Offsets(t.Context(), "lines", 0)
			return err == nil && next >= uint64(count)
		})
	}

	var written strings.Builder
	random := rand.New(rand.NewPCG(1, 2))
	for round := range rounds {
		// Identical lines would be lost by anything that dropped repeats by their content.
		lines := numbered(fmt.Sprint("round", round), linesPerRound-2) + "same\nsame\n"
		written.WriteString(lines)
		s.add("logs/a.log", lines)
		awaitStored(round*linesPerRound + 1)
		time.Sleep(time.Duration(random.IntN(2000)) * time.Microsecond)
		killBroker, killShipper := round%3 != 0, round%3 != 1
		if killBroker {
			s.killBroker()
		}
		if killShipper {
			shipper.kill()
			shipper = startShipper()
		}
		if killBroker {
			s.up()
		}
	}
	awaitStored(rounds * linesPerRound)
	shipper.stop()
	// A repeat that was still to come would come now.
	s.once("--to", "broker://"+s.address+"/lines")

	got, want := strings.Split(s.console(nil, "consume", "lines"), "\n"), strings.Split(written.String(), "\n")
	for i := range min(len(got), len(want)) {
		require.Equal(t, want[i], got[i], "offset %d", i)
	}
	require.Empty(t, got[min(len(got), len(want)):], "lines that the file does not have")
	s.process.stop()
}
