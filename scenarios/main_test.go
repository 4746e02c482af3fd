package scenarios_test

import (
	"cmp"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/shipwreck/shipwreck/internal/slow"
)

// peersBin has the shippers that bench/peers/compare.sh installs.
var peersBin string

func TestMain(m *testing.M) {
	var err error
	if peersBin, err = filepath.Abs(filepath.Join(cmp.Or(os.Getenv("PEERS_CACHE"), "../.cache/peers"), "bin")); err == nil {
		err = os.Setenv("PATH", peersBin+string(filepath.ListSeparator)+os.Getenv("PATH"))
	}
	if err != nil {
		log.Fatalf("put the peers on PATH: %v", err)
	}
	slow.SideBySide()
	m.Run()
}
