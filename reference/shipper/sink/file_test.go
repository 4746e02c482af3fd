package sink_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/shipper/sink"
)

const output = "/out/log"

// Two of these cross a sector.
var bodies = []string{strings.Repeat("a", 300), strings.Repeat("b", 300), "same", "same", ""}

// send delivers the bodies from a sequence number on, in groups of one size.
func send(fs afero.Fs, from, group int, acknowledge func(string)) error {
	out, err := sink.NewFile(fs, output, sink.Options{StateDir: "/state"})
	for ; err == nil && from < len(bodies); from += group {
		to := min(from+group, len(bodies))
		d := delivery(uint64(from), bodies[from:to]...)
		if out.Deliver(context.Background(), d) != nil {
			err = out.Deliver(context.Background(), d)
		}
		if err == nil {
			acknowledge(strconv.Itoa(to))
		}
	}
	return err
}

// holdsEachOnce resumes from the last acknowledgement, grouping differently.
func holdsEachOnce(prefix string, rotate bool) func(afero.Fs, []string) error {
	return func(fs afero.Fs, acknowledged []string) error {
		from := 0
		for _, text := range acknowledged {
			to, _ := strconv.Atoi(text)
			from = max(from, to)
		}
		if rotated, _ := afero.Exists(fs, output+".1"); rotate && !rotated {
			if err := fs.Rename(output, output+".1"); err != nil && !errors.Is(err, os.ErrNotExist) {
				return err
			}
		}
		if err := send(fs, from, 3, func(string) {}); err != nil {
			return err
		}
		listing, err := faults.List(fs, "/out")
		if got := listing["/log.1"].Data + listing["/log"].Data; err == nil && got != prefix+strings.Join(bodies, "\n")+"\n" {
			err = fmt.Errorf("the output is %q", got)
		}
		return err
	}
}

func inPairs(fs afero.Fs, acknowledge func(string)) error { return send(fs, 0, 2, acknowledge) }

func TestFileHoldsEachRecordOnceThroughAnyCrash(t *testing.T) {
	existing := func(text string) func(afero.Fs) error {
		return func(fs afero.Fs) error {
			return errors.Join(fs.Mkdir("/out", 0o755), afero.WriteFile(fs, output, []byte(text), 0o644))
		}
	}
	oneByOne := func(fs afero.Fs, acknowledge func(string)) error { return send(fs, 0, 1, acknowledge) }
	for name, experiment := range map[string]faults.Experiment{
		"new":                  {Check: holdsEachOnce("", false), Recover: oneByOne, CrashRecovery: true},
		"with no final LF":     {Check: holdsEachOnce("old\n", false), Setup: existing("old")},
		"rotated while down":   {Check: holdsEachOnce("old\n", true), Setup: existing("old\n")},
		"new and then rotated": {Check: holdsEachOnce("", true)},
	} {
		experiment.Workload, experiment.Kills, experiment.Limit = inPairs, true, faults.Limit{States: 12}
		report, err := faults.Explore(experiment)
		require.NoError(t, err)
		require.NoError(t, report.Err(), name)
		t.Log(name, report)
	}
}

func TestFileHoldsEachRecordOnceAfterAnyFailedCall(t *testing.T) {
	for _, rule := range []faults.Rule{{}, {Op: faults.OpWrite, Short: true}, {Op: faults.OpSync, FailedSync: faults.Revert}} {
		for ; ; rule.Skip++ {
			report, err := faults.Explore(faults.Experiment{
				Workload: inPairs, Check: holdsEachOnce("", false), Rules: []faults.Rule{rule}, Limit: faults.Limit{States: 3},
			})
			require.NoError(t, err)
			require.Nil(t, report.Failure, "%v", rule)
			if len(report.Unfired) > 0 {
				assert.Positive(t, rule.Skip)
				break
			}
		}
	}
}

func TestFileFollowsEachKindOfRotation(t *testing.T) {
	for name, rotate := range map[string]func(afero.Fs) error{
		"rename":   func(fs afero.Fs) error { return fs.Rename(output, "/moved") },
		"remove":   func(fs afero.Fs) error { return fs.Remove(output) },
		"truncate": func(fs afero.Fs) error { return afero.WriteFile(fs, output, nil, 0o644) },
	} {
		for _, restart := range []bool{false, true} {
			fs := afero.NewBasePathFs(afero.NewOsFs(), t.TempDir())
			out := parse(t, fs, "file:"+output, sink.Options{})
			require.NoError(t, out.Deliver(t.Context(), delivery(0, "a")))
			require.NoError(t, rotate(fs))
			if restart {
				out = parse(t, fs, "file:"+output, sink.Options{})
			}
			require.NoError(t, out.Deliver(t.Context(), delivery(0, "a", "b")))
			assert.Equal(t, "b\n", contents(t, fs), name)
		}
	}
}

func contents(t *testing.T, fs afero.Fs) string {
	t.Helper()
	data, err := afero.ReadFile(fs, output)
	require.NoError(t, err)
	return string(data)
}

func TestFileWarnsOfARepeatRatherThanCutSomeoneElsesBytes(t *testing.T) {
	for _, foreign := range []string{"", "a line that is not ours\n"} {
		var log bytes.Buffer
		disk := faults.New(faults.Options{})
		fs := disk.Process(faults.ProcessOptions{})
		out := parse(t, fs, "file:"+output, sink.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
		disk.Inject(faults.Rule{Op: faults.OpSync, Path: output, Skip: 1})
		require.Error(t, out.Deliver(t.Context(), delivery(0, "a")))
		if foreign == "" {
			require.NoError(t, fs.Remove(output))
		} else {
			require.NoError(t, afero.WriteFile(fs, output, []byte(foreign), 0o644))
		}
		require.NoError(t, out.Deliver(t.Context(), delivery(0, "a")))
		assert.Equal(t, foreign+"a\n", contents(t, fs))
		assert.Contains(t, log.String(), "may be repeated")
	}
}

func TestFileTellsStreamsApartAndOutlivesItsReceipt(t *testing.T) {
	disk := faults.New(faults.Options{})
	fs := disk.Process(faults.ProcessOptions{})
	out, other := parse(t, fs, "file:"+output, sink.Options{}), delivery(0, "b")
	other.Stream = "other"
	require.NoError(t, errors.Join(out.Deliver(t.Context(), delivery(0, "a")), out.Deliver(t.Context(), other)))
	assert.Equal(t, "a\nb\n", contents(t, fs))
	require.ErrorContains(t, parse(t, fs, "file:/out", sink.Options{}).Deliver(t.Context(), delivery(0, "a")), "not a regular file")

	require.NoError(t, disk.Rot("/state/file-sink", 9, 0))
	require.NoError(t, parse(t, fs, "file:"+output, sink.Options{}).Deliver(t.Context(), other))
	assert.Equal(t, "a\nb\nb\n", contents(t, fs), "a damaged receipt costs a repeat")
}

func TestFileCutsAnInterruptedWriteOfAnotherStream(t *testing.T) {
	disk := faults.New(faults.Options{})
	fs := disk.Process(faults.ProcessOptions{})
	disk.Inject(faults.Rule{Op: faults.OpWrite, Path: output, Short: true})
	again := delivery(0, "a long line")
	require.Error(t, parse(t, fs, "file:"+output, sink.Options{}).Deliver(t.Context(), again))
	require.NotEmpty(t, contents(t, fs))
	again.Stream = "salvaged"
	require.NoError(t, parse(t, fs, "file:"+output, sink.Options{}).Deliver(t.Context(), again))
	assert.Equal(t, "a long line\n", contents(t, fs))
}

// A rotatingFs compresses the output away, as it were, at one moment of a delivery.
type rotatingFs struct {
	afero.Fs
	// beforeStat counts down the looks at the output. The second is just before the write.
	beforeStat, afterStat int
}

func (fs *rotatingFs) Stat(name string) (os.FileInfo, error) {
	rotateAt := func(countdown *int) {
		if name == output {
			if *countdown--; *countdown == 0 {
				_ = fs.Remove(output)
			}
		}
	}
	rotateAt(&fs.beforeStat)
	defer rotateAt(&fs.afterStat)
	return fs.Fs.Stat(name)
}

func TestFileLosesNothingToARotationInMidDelivery(t *testing.T) {
	for _, fs := range []*rotatingFs{{beforeStat: 2}, {afterStat: 2}} {
		fs.Fs = afero.NewBasePathFs(afero.NewOsFs(), t.TempDir())
		out, tooLate := parse(t, fs, "file:"+output, sink.Options{}), fs.afterStat > 0
		if tooLate {
			require.ErrorContains(t, out.Deliver(t.Context(), delivery(0, "a")), "removed during the write")
		}
		require.NoError(t, out.Deliver(t.Context(), delivery(0, "a")))
		assert.Equal(t, "a\n", contents(t, fs))
	}
}
