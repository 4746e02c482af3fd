package flow_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/flow"
)

// script swaps out twice, checkpoints around commits that have not been waited
// for, swaps in, fans out, rolls back and frees. Each word is a client's number
// and then its moves.
const script = "0pppfsW 1pps 2msC 0ps 1W 2W 0WM 1xxs 0mr 2wsW 1WM 0xxysWC 1psW 2xxxyysM 0pppppsW 2WM 1xxxM 1sWM"

// runScript plays a script to its end, through any honest failures.
func (d *driver) runScript(fs afero.Fs, words string) error {
	if err := d.open(fs); err != nil {
		return err
	}
	var failures []error
	for word := range strings.FieldsSeq(words) {
		for _, move := range []byte(word[1:]) {
			failures = append(failures, d.play(&d.clients[word[0]-'0'], move))
		}
	}
	return errors.Join(append(failures, d.compare(), d.repository.Close())...)
}

// audit opens a crashed repository and requires each transaction to be wholly
// there or wholly absent, as the promises allow.
func (d *driver) audit(fs afero.Fs, acked []string) (*flow.Repository, error) {
	now := time.Unix(2e9, 0)
	r, err := flow.Open(fs, tiny(&now))
	if err != nil {
		return nil, err
	}
	a, errA := list(r, "a")
	b, errB := list(r, "b")
	if err := errors.Join(errA, errB); err != nil {
		return nil, err
	}
	var sure, doubtful uint64
	for i := range d.history {
		said := func(word string) bool { return slices.Contains(acked, fmt.Sprint(word, " ", i)) }
		if said("committed") {
			sure |= 1 << i
		} else if said("submitting") && !said("refused") {
			doubtful |= 1 << i
		}
	}
	for subset := doubtful; ; subset = (subset - 1) & doubtful {
		chosen := func(i int) bool { return (sure|subset)&(1<<i) != 0 }
		if slices.Equal(a, contents(d.history, chosen, "a")) && slices.Equal(b, contents(d.history, chosen, "b")) {
			return r, nil
		}
		if subset == 0 {
			return nil, fmt.Errorf("%w: found %v and %v after %q", errWrongState, a, b, acked)
		}
	}
}

func (d *driver) auditAndEmpty(fs afero.Fs, acked []string) error {
	r, err := d.audit(fs, acked)
	if err != nil {
		return err
	}
	return emptyAndWeigh(r, fs)
}

func explore(t *testing.T, experiment faults.Experiment) {
	t.Helper()
	report, err := faults.Explore(experiment)
	require.NoError(t, err)
	require.NoError(t, report.Err())
	t.Log(report)
}

func (d *driver) workload(fs afero.Fs, ack func(string)) error {
	d.ack = ack
	return d.runScript(fs, script)
}

func TestPowerLossAtEveryCallLosesAndLeaksNothing(t *testing.T) {
	d := newDriver(nil)
	explore(t, faults.Experiment{Workload: d.workload, Check: d.auditAndEmpty, Limit: faults.Limit{States: 100}})
}

func TestRecoveryCanItselfBeCrashed(t *testing.T) {
	d := newDriver(nil)
	explore(t, faults.Experiment{
		Workload: d.workload,
		Check: func(fs afero.Fs, acked []string) error {
			_, err := d.audit(fs, acked)
			return err
		},
		Kills: true, CrashRecovery: true, Limit: faults.Limit{States: 12},
	})
}

func TestACommitSurvivesAKillDuringTheFirstOpen(t *testing.T) {
	explore(t, faults.Experiment{
		Workload: func(fs afero.Fs, _ func(string)) error { return newDriver(nil).runScript(fs, "") },
		Recover: func(fs afero.Fs, ack func(string)) error {
			d := newDriver(ack)
			if err := d.open(fs); err != nil {
				return err
			}
			if d.repository.Backlogs()[0].Files > 0 {
				return d.repository.Close()
			}
			c := &d.clients[0]
			return errors.Join(d.play(c, 'p'), d.play(c, 's'), d.wait(c), d.repository.Close())
		},
		Check: func(_ afero.Fs, acked []string) error {
			if i := slices.Index(acked, "committed 0"); i >= 0 && i < len(acked)-1 {
				return errors.New("a later recovery found the queue empty")
			}
			return nil
		},
		Kills: true, Limit: faults.Limit{States: 12},
	})
}

func TestOrphansAreDroppedWholeOrNotAtAll(t *testing.T) {
	t.Run("in memory", func(t *testing.T) { dropOrphans(t, "0ppsW") })
	t.Run("swapped", func(t *testing.T) { dropOrphans(t, "0pppfppsW") })
}

func dropOrphans(t *testing.T, stock string) {
	t.Helper()
	d, now := newDriver(func(string) {}), time.Unix(1e9, 0)
	explore(t, faults.Experiment{
		Setup: func(fs afero.Fs) error { return d.runScript(fs, stock) },
		Workload: func(fs afero.Fs, ack func(string)) error {
			d.history = append(d.history, transaction{taken: d.expected("a")})
			options := tiny(&now)
			options.Queues, options.DropOrphans = []string{"b"}, true
			ack("submitting 1")
			_, err := flow.Open(fs, options)
			ack("committed 1")
			return err
		},
		Check: func(fs afero.Fs, acked []string) error {
			return d.auditAndEmpty(fs, append([]string{"committed 0"}, acked...))
		},
		Limit: faults.Limit{States: 24},
	})
}

func TestAnyCallCanFailWithoutAFalseAnswer(t *testing.T) {
	for name, rule := range map[string]faults.Rule{
		"sync":           {Op: faults.OpSync},
		"reverted sync":  {Op: faults.OpSync, FailedSync: faults.Revert},
		"directory sync": {Op: faults.OpSyncDir},
		"short write":    {Op: faults.OpWrite, Short: true},
		"create":         {Op: faults.OpCreate},
		"rename":         {Op: faults.OpRename},
		"remove":         {Op: faults.OpRemove},
		"read":           {Op: faults.OpRead},
	} {
		t.Run(name, func(t *testing.T) {
			for failOnce(t, rule) {
				rule.Skip++
			}
			assert.Greater(t, rule.Skip, 2, "calls that were failed")
		})
	}
}

// failOnce tells the script under a rule, and reports whether the rule fired.
func failOnce(t *testing.T, rule faults.Rule) bool {
	t.Helper()
	var acked []string
	d, disk := newDriver(func(promise string) { acked = append(acked, promise) }), faults.New(faults.Options{})
	fault, fs := disk.Inject(rule), disk.Process(faults.ProcessOptions{})
	err := d.runScript(fs, script)
	if fault.Fired() == 0 {
		require.NoError(t, err)
		return false
	}
	require.NotErrorIs(t, err, errWrongState, rule)

	// Power is lost either at once, or after a reopen that saw the page cache.
	crashes := []*faults.Crash{disk.Crash()}
	fs.Kill()
	_, err = d.audit(disk.Process(faults.ProcessOptions{}), acked)
	require.NoError(t, err, rule)
	for _, crash := range append(crashes, disk.Crash()) {
		states, _ := crash.States(faults.Limit{States: 4})
		for _, state := range states {
			require.NoError(t, d.auditAndEmpty(state.Boot(faults.Options{}).Process(faults.ProcessOptions{}), acked), rule)
		}
	}
	return true
}

func TestTheSameCallsStoreTheSameBytes(t *testing.T) {
	run := func() (uint64, int) {
		disk := faults.New(faults.Options{})
		require.NoError(t, newDriver(func(string) {}).runScript(disk.Process(faults.ProcessOptions{}), script))
		return disk.Digest(), disk.Calls()
	}
	digest, calls := run()
	for range 5 {
		again, callsAgain := run()
		assert.Equal(t, digest, again)
		assert.Equal(t, calls, callsAgain)
	}
}
