package mountcheck

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/mount"
)

var cuts = flag.Int("cuts", 8, "how many times to cut the power")

// The test binary is also the program on the mount: "bbolt sync|nosync|check FILE".
const programName = "bbolt"

func TestMain(m *testing.M) {
	if os.Args[0] != programName {
		os.Exit(m.Run())
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

var bucket = []byte("rows")

func row(id uint64) (key, value []byte) {
	key = fmt.Appendf(nil, "%08d", id*7919%100_000_000)
	return key, bytes.Repeat(key, int(1+id*997%400))
}

// run prints the number of rows after a check, or after each commit for ever.
func run(mode, file string) error {
	db, err := bbolt.Open(file, 0o600, &bbolt.Options{NoSync: mode == "nosync"})
	if err != nil {
		return err
	}
	step := add
	if mode == "check" {
		step = check
	}
	for {
		var rows uint64
		if err := db.Update(func(tx *bbolt.Tx) error {
			b, err := tx.CreateBucketIfNotExists(bucket)
			if err != nil {
				return err
			}
			defer func() { rows = b.Sequence() }()
			return step(b)
		}); err != nil {
			return err
		}
		if fmt.Println(rows); mode == "check" {
			return db.Close()
		}
	}
}

func add(b *bbolt.Bucket) error {
	id, err := b.NextSequence()
	return cmp.Or(err, b.Put(row(id)))
}

func check(b *bbolt.Bucket) error {
	for err := range b.Tx().Check() {
		return err
	}
	for id := range b.Sequence() {
		if key, value := row(id + 1); !bytes.Equal(b.Get(key), value) {
			return fmt.Errorf("row %d is missing or wrong", id+1)
		}
	}
	return nil
}

type store struct {
	t      *testing.T
	mount  *mount.Mount
	disk   *faults.Disk
	file   string
	random *rand.Rand
	// callsLeft counts the calls that are left before the next freeze.
	callsLeft atomic.Int64
	frozen    chan struct{}
	rows      int
}

func newStore(t *testing.T, seed int) *store {
	t.Helper()
	if err := mount.Available(); err != nil {
		require.Empty(t, os.Getenv("SHIPWRECK_NO_SKIP"), "cannot skip: %v", err)
		t.Skip(err)
	}
	dir := t.TempDir()
	s := &store{
		t: t, disk: faults.New(faults.Options{Profile: faults.Ext4, Now: time.Now}), file: filepath.Join(dir, "db"),
		random: rand.New(rand.NewPCG(uint64(seed), 0)), frozen: make(chan struct{}, 1),
	}
	var err error
	s.mount, err = mount.Serve(s.disk, dir, mount.Options{Programs: faults.ProcessOptions{Before: func(faults.Call) {
		if s.callsLeft.Add(-1) == 0 {
			s.mount.Freeze()
			s.frozen <- struct{}{}
		}
	}}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.mount.Close()) })
	// bbolt does not claim to survive a power loss while it first makes its file.
	require.NoError(t, s.verify(0))
	return s
}

func (s *store) command(mode string) *exec.Cmd {
	return &exec.Cmd{Path: "/proc/self/exe", Args: []string{programName, mode, s.file}}
}

// crash commits rows until the power fails, and returns the last that bbolt confirmed.
func (s *store) crash(mode string) int {
	s.callsLeft.Store(1 + s.random.Int64N(100))
	var out strings.Builder
	writer := s.command(mode)
	writer.Stdout, writer.Stderr = &out, os.Stderr
	require.NoError(s.t, writer.Start())
	select {
	case <-s.frozen:
	case <-time.After(time.Minute):
		s.t.Error("bbolt stopped calling")
	}
	require.NoError(s.t, s.mount.PowerLoss(func() {
		assert.NoError(s.t, writer.Process.Kill())
		assert.ErrorContains(s.t, writer.Wait(), "killed")
	}, func(crash *faults.Crash) *faults.Disk {
		// Half of the cuts take the harshest state, and the rest any of the next ones.
		if states := crash.Harshest(faults.Limit{States: 1 + 31*s.random.IntN(2)}); len(states) > 0 {
			s.disk = states[s.random.IntN(len(states))].Boot(faults.Options{Now: time.Now})
		}
		return s.disk
	}))
	return s.rows + strings.Count(out.String(), "\n")
}

func (s *store) verify(committed int) error {
	out, err := s.command("check").CombinedOutput()
	if err == nil {
		s.rows, err = strconv.Atoi(strings.TrimSpace(string(out)))
	}
	switch {
	case err != nil:
		return fmt.Errorf("the database is damaged: %.200s", out)
	case s.rows < committed || s.rows > committed+1:
		return fmt.Errorf("%d rows were committed, and it holds %d", committed, s.rows)
	}
	return nil
}

func TestBboltLosesNothing(t *testing.T) {
	s := newStore(t, 1)
	for cut := range *cuts {
		require.NoError(t, s.verify(s.crash("sync")), "cut %d", cut+1)
	}
	assert.Positive(t, s.rows)
	t.Logf("%d cuts; all %d rows are there", *cuts, s.rows)
}

func TestBboltWithoutSyncLosesRows(t *testing.T) {
	harmed := 0
	for cut := range *cuts {
		s := newStore(t, cut)
		if s.verify(s.crash("nosync")) != nil {
			harmed++
		}
		require.NoError(t, s.mount.Close())
	}
	assert.Positive(t, harmed)
	t.Logf("%d of %d cuts lost committed rows or damaged the database", harmed, *cuts)
}
