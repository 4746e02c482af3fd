//nolint:errcheck,ineffassign,revive,staticcheck // The docs leave out what would distract a reader.
package manual_test

// This file holds each Go example of the docs, word for word, with what it needs around it.
// Those that a release has shown are promised, and stay here even if the docs drop them.

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path"
	"slices"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/mount"
	"github.com/shipwreck/shipwreck/fuzz"
	"github.com/shipwreck/shipwreck/reference/flow"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/scenariotest"
	"github.com/shipwreck/shipwreck/scenarios/scenariotest/internal/example"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

var OpenTailer = example.OpenTailer

var tailer = &subject.Subject{
	Name:   "tailer",
	Claims: spec.Claims{Delivery: spec.AtLeastOnce, Ordered: true},
	OpenShipper: func(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
		return OpenTailer(env.FS, path.Join(env.Logs, setup.Glob), path.Join(env.State, "positions"), func(lines [][]byte) error {
			return sink.Deliver(subject.Batch{Records: lines})
		})
	},
}

func TestTailer(t *testing.T) { scenariotest.Run(t, tailer) }

func TestRegrowth(t *testing.T) {
	scenariotest.Replay(t, tailer, "testdata/failures/rotation/truncate-and-regrow.scenario")
}

func FuzzTailer(f *testing.F) {
	f.Add([]byte("any bytes are a scenario"), []byte{})
	f.Fuzz(func(t *testing.T, scenario, choices []byte) {
		finding, err := fuzz.Try(t.Context(), tailer, fuzz.Taildir, scenario, choices)
		if err != nil || finding != nil {
			t.Fatal(err, finding)
		}
	})
}

// The suite is only compiled, since this tailer does not fail its known failure.
var _ = func(t *testing.T) {
	t.Helper()
	scenariotest.Suite{
		Scenarios:     []string{"*", "testdata/*.scenario", "!rotation/compress-*"},
		Options:       scenarios.Options{Profile: faults.Ext4, States: 200},
		SaveDir:       "testdata/failures",
		KnownFailures: []string{"rotation/truncate-and-regrow"}, // If yours fails it.
	}.Run(t, tailer)
}

// The docs name these as the types of stored files.
var _ = func(spec.Results, spec.Evidence, spec.SavedEvent, spec.Figure, spec.Ratio, spec.Machine) {}

func save(fs afero.Fs, text string) error {
	f, err := fs.Create("/config.tmp")
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Sync(), f.Close(), fs.Rename("/config.tmp", "/config"))
}

func oldOrNew(fs afero.Fs) error {
	data, err := afero.ReadFile(fs, "/config")
	if text := string(data); err == nil && text != "old" && text != "new" {
		return fmt.Errorf("config holds %q", text)
	}
	return err
}

func TestExplore(t *testing.T) {
	report, err := faults.Explore(faults.Experiment{
		Setup:    func(fs afero.Fs) error { return afero.WriteFile(fs, "/config", []byte("old"), 0o644) },
		Workload: func(fs afero.Fs, ack func(string)) error { return save(fs, "new") },
		Check:    func(fs afero.Fs, acked []string) error { return oldOrNew(fs) },
	})
	require.NoError(t, err)          // the experiment ran
	require.NoError(t, report.Err()) // no state failed, and every rule fired
}

func TestRecorder(t *testing.T) {
	disk, output, promised := faults.New(faults.Options{}), &bytes.Buffer{}, map[string]bool{}
	run := func(fs afero.Fs, output io.Writer) {
		require.NoError(t, save(fs, "new"))
		fmt.Fprint(output, "saved")
	}
	check := func(_ *faults.Disk, output []byte) { promised[string(output)] = true }
	var recorder faults.Recorder
	fsys := disk.Process(faults.ProcessOptions{Before: recorder.Before}) // or mount.Options.Programs
	recorder.Start(disk, output.Len)
	run(fsys, output)
	for _, point := range recorder.Stop().Points {
		states, _ := point.Crash.States(faults.Limit{})
		for _, state := range states {
			check(state.Boot(faults.Options{}), output.Bytes()[:point.Mark])
		}
	}
	assert.Equal(t, map[string]bool{"": true, "saved": true}, promised)
}

func TestMount(t *testing.T) {
	if err := mount.Available(); err != nil && os.Getenv("SHIPWRECK_NO_SKIP") == "" {
		t.Skip(err)
	}
	dir, kill := t.TempDir(), func() {}
	disk := faults.New(faults.Options{Profile: faults.Ext4, Now: time.Now})
	m, err := mount.Serve(disk, dir, mount.Options{})
	// Run a program on dir, and then:
	err = m.PowerLoss(kill, func(crash *faults.Crash) *faults.Disk {
		if states := crash.Harshest(faults.Limit{States: 1}); len(states) > 0 {
			disk = states[0].Boot(faults.Options{Now: time.Now})
		}
		return disk
	})
	require.NoError(t, err)

	bytesPrinted := func() int { return 7 }
	tooLong := m.Record(func() int { return bytesPrinted() })
	// Run a program on dir. Kill it if tooLong is closed.
	recording, err := m.StopRecording()
	for _, point := range recording.Points {
		err = m.Swap(point.Crash.AfterKill(faults.Options{Now: time.Now}))
		// Run its recovery on dir, and judge it by the first point.Mark bytes of output.
	}
	require.NoError(t, errors.Join(err, m.Close()))
	require.NotNil(t, tooLong)
	require.Equal(t, 7, recording.Points[0].Mark)
}

func TestFlow(t *testing.T) {
	fs, options := afero.NewMemMapFs(), flow.Options{Dir: "/flow", Queues: []string{"incoming", "index", "archive"}}
	repository, err := flow.Open(fs, options)
	if errors.Is(err, flow.ErrDamaged) {
		var found flow.Salvaged
		if found, err = flow.Salvage(fs, options); err == nil {
			log.Println("these flow files are gone:", found.Lost)
			repository, err = flow.Open(fs, options)
		}
	}
	require.NoError(t, err)
	defer repository.Close()
	first := repository.Begin()
	require.NoError(t, errors.Join(first.Transfer(first.Create(), "incoming"), first.Commit()))

	session := repository.Begin()
	defer session.Rollback() // does nothing after a commit

	file, err := session.Get("incoming") // nil if nothing is available
	err = session.Update(file, "checked", "yes")
	err = session.Transfer(file, "index", "archive") // a clone shares the content
	err = session.Commit()
	require.NoError(t, err)
	assert.Len(t, slices.DeleteFunc(repository.Backlogs(), func(b flow.Backlog) bool { return b.Files == 0 }), 2)
}
