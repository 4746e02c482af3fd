package mount_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/mount"
)

var cuts = flag.Int("cuts", 6, "how many times to cut the power in the tests that repeat it")

// A database is SQLite on a disk that loses its power again and again. SQLite is
// known to be right, so a lost row would be the mount's invention.
type database struct {
	*rig
	random *rand.Rand
	// callsLeft counts the calls that are left before the next freeze.
	callsLeft atomic.Int64
	frozen    chan struct{}
	// rows is how many the last check found, and lossy counts cuts that lost a change.
	rows, lossy int
}

func needSQLite(t *testing.T) {
	t.Helper()
	_, err := exec.LookPath("sqlite3")
	need(t, cmp.Or(err, mount.Available()))
}

func newDatabase(t *testing.T) *database {
	t.Helper()
	needSQLite(t)
	d := &database{random: rand.New(rand.NewPCG(1, 0)), frozen: make(chan struct{}, 1)}
	d.rig = newRig(t, faults.ProcessOptions{Before: func(faults.Call) {
		if d.callsLeft.Add(-1) == 0 {
			d.Freeze()
			d.frozen <- struct{}{}
		}
	}})
	out, err := d.command("PRAGMA journal_mode=WAL; CREATE TABLE t(id INTEGER PRIMARY KEY, body); CREATE INDEX i ON t(body);").CombinedOutput()
	require.NoError(t, err, "%s", out)
	d.disk.Sync()
	return d
}

func (d *database) command(sql ...string) *exec.Cmd {
	return exec.Command("sqlite3", append([]string{"-bail", "-batch", "-init", os.DevNull, d.path("db")}, sql...)...)
}

// crash commits rows until the power fails, and returns the last that SQLite confirmed.
func (d *database) crash(synchronous string) (committed int) {
	const calls = 250
	d.callsLeft.Store(1 + d.random.Int64N(calls))
	writer := start(d.t, d.command())
	// Frequent checkpoints bring the database file into play.
	sql := "PRAGMA synchronous=" + synchronous + "; PRAGMA wal_autocheckpoint=20;\n"
	for id := d.rows + 1; id <= d.rows+calls; id++ {
		sql += fmt.Sprintf("INSERT INTO t VALUES(%d, printf('%%0*d', %d, %[1]d)); SELECT 'row %[1]d';\n", id, 10+id*997%3000)
	}
	writer.send(sql)
	select {
	case <-d.frozen:
	case <-time.After(time.Minute):
		writer.kill()
		require.FailNow(d.t, "SQLite stopped calling", writer.lastOutput())
	}
	require.NoError(d.t, d.PowerLoss(writer.kill, func(crash *faults.Crash) *faults.Disk {
		// Half of the cuts take the harshest state, and the rest any of the next ones.
		if states := crash.Harshest(faults.Limit{States: 1 + 31*d.random.IntN(2)}); len(states) > 0 {
			d.disk = states[d.random.IntN(len(states))].Boot(faults.Options{Now: time.Now})
			d.lossy++
		}
		return d.disk
	}))
	committed = d.rows
	for line := range strings.Lines(writer.lastOutput()) {
		if _, err := fmt.Sscanf(line, "row %d\n", &committed); err != nil {
			require.Equal(d.t, "20\n", line)
		}
	}
	return committed
}

// check returns what is wrong with a database that should hold rows 1 to committed.
func (d *database) check(committed int) error {
	out, err := d.command(`PRAGMA integrity_check;
		SELECT count(*), coalesce(max(id), 0) FROM t WHERE body = printf('%0*d', 10+id*997%3000, id);`).CombinedOutput()
	var last int
	if _, scanErr := fmt.Sscanf(string(out), "ok\n%d|%d\n", &d.rows, &last); err != nil || scanErr != nil {
		return fmt.Errorf("the database is damaged: %.200s", out)
	}
	if d.rows != last || last < committed || last > committed+1 {
		return fmt.Errorf("%d rows were committed, and it holds %d, up to row %d", committed, d.rows, last)
	}
	return nil
}

func TestSQLiteWithFullSyncLosesNothing(t *testing.T) {
	d := newDatabase(t)
	for cut := range *cuts {
		require.NoError(t, d.check(d.crash("FULL")), "cut %d", cut+1)
	}
	assert.Positive(t, d.rows)
	assert.Positive(t, d.lossy)
	t.Logf("%d cuts, %d of which lost changes; all %d rows are there", *cuts, d.lossy, d.rows)
}

func TestSQLiteWithoutSyncLosesRows(t *testing.T) {
	needSQLite(t)
	lost, damaged := 0, 0
	for cut := range *cuts {
		t.Run(fmt.Sprint(cut), func(t *testing.T) {
			d := newDatabase(t)
			d.random = rand.New(rand.NewPCG(uint64(cut), 0))
			switch err := d.check(d.crash("OFF")); {
			case err == nil:
			case strings.Contains(err.Error(), "damaged"):
				damaged++
			default:
				lost++
			}
		})
	}
	assert.Positive(t, lost)
	t.Logf("%d cuts: %d lost committed rows, and %d more damaged the database", *cuts, lost, damaged)
}
