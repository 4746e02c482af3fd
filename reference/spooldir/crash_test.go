package spooldir_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/reference/spooldir"
)

// A checkingSink is a sink that tells of each record and its number.
type checkingSink func(string)

func (w checkingSink) Deliver(_ context.Context, d shipper.Delivery) error {
	for _, run := range d.Runs {
		for _, record := range run.Records {
			w(fmt.Sprintf("%03d/%s %s", d.Sequence, d.Stream, record.Body))
			d.Sequence++
		}
	}
	return nil
}

func ship(policy spooldir.Policy) faults.Program {
	return func(fs afero.Fs, delivered func(string)) error {
		entropy, now := rand.NewChaCha8([32]byte{}), func() time.Time { return time.Unix(2e9, 0) }
		source, err := spooldir.New(fs, spooldir.Options{Dir: "/spool", Retire: policy, Recursive: true, BatchRecords: 2, Rand: entropy, Now: now})
		if err != nil {
			return err
		}
		s, err := shipper.Open(fs, shipper.Options{StateDir: "/state", Sources: []feed.Source{source}, Sink: checkingSink(delivered), Rand: entropy})
		if err != nil {
			return err
		}
		return errors.Join(s.Drain(context.Background()), s.Close())
	}
}

// taken finishes the job, and returns the records once each by their numbers.
func taken(fs afero.Fs, policy spooldir.Policy, delivered []string) (bodies []string, err error) {
	distinct := map[string]bool{}
	for _, record := range delivered {
		distinct[record] = true
	}
	err = ship(policy)(fs, func(record string) { distinct[record] = true })
	for _, record := range slices.Sorted(maps.Keys(distinct)) {
		_, body, _ := strings.Cut(record, " ")
		bodies = append(bodies, body)
	}
	return bodies, err
}

func TestEveryRecordIsReadOnceAndEveryFileRetiredThroughAnyCrash(t *testing.T) {
	for policy, want := range map[spooldir.Policy]string{
		spooldir.Rename: "/a.COMPLETED /sub /sub/b.COMPLETED",
		spooldir.Delete: "/sub",
		spooldir.Track:  "/.flumespool /.flumespool/a.COMPLETED /.flumespool/sub /.flumespool/sub/b.COMPLETED /a /sub /sub/b",
	} {
		report, err := faults.Explore(faults.Experiment{
			Setup: func(fs afero.Fs) error {
				return errors.Join(fs.MkdirAll("/spool/sub", 0o755),
					afero.WriteFile(fs, "/spool/a", []byte("a1\na2\na3"), 0o644), afero.WriteFile(fs, "/spool/sub/b", []byte("b1\nb2\n"), 0o644))
			},
			Workload: ship(policy), Recover: ship(policy), Kills: true, CrashRecovery: true, Limit: faults.Limit{States: 8},
			Check: func(fs afero.Fs, delivered []string) error {
				bodies, err := taken(fs, policy, delivered)
				listing, listErr := faults.List(fs, "/spool")
				left := strings.Join(slices.Sorted(maps.Keys(listing)), " ")
				if strings.Join(bodies, " ") != "a1 a2 a3 b1 b2" || left != want {
					err = errors.Join(err, fmt.Errorf("took %q and left %q", bodies, left))
				}
				return errors.Join(err, listErr)
			},
		})
		require.NoError(t, err)
		require.NoError(t, report.Err())
		t.Log(report)
	}
}

func TestAPowerLossTakesNothingBackFromUnderAMark(t *testing.T) {
	for name, policy := range policies {
		r := newRig(t, spooldir.Options{Retire: policy, BatchRecords: 1})
		r.write("a", "1\n2\n3\n")
		r.step()
		states, _ := r.disk.Crash().States(faults.Limit{})
		for _, state := range states {
			assert.Equal(t, "1\n2\n3\n", state.List()["/spool/a"].Data, name)
		}

		r.restart()
		r.remove("a")
		r.drain()
		require.Empty(t, r.marks)
		states, _ = r.disk.Crash().States(faults.Limit{})
		for _, state := range states {
			assert.NotContains(t, state.List(), "/spool/a", name)
		}
	}
}

func TestAnyOneFailedCallHeals(t *testing.T) {
	for name, policy := range policies {
		for rule := (faults.Rule{}); ; rule.Skip++ {
			r := newRig(t, spooldir.Options{Retire: policy, BatchRecords: 2})
			r.write("a", "1\n2\n3")
			r.disk.Sync()
			fault := r.disk.Inject(rule)
			r.settle()
			if fault.Heal(); fault.Fired() == 0 {
				assert.Greater(t, rule.Skip, 10)
				break
			}
			r.settle()
			require.Equal(t, "1 2 3", r.text(), "%s: %v", name, rule)
			require.Len(t, r.files(), map[string]int{"rename": 1, "track": 2}[name], "%s: %v", name, rule)
			require.Zero(t, r.process.OpenHandles())
		}
	}
}
