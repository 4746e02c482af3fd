package taildir

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func catalogued(t *testing.T, name string) *scenarios.Scenario {
	t.Helper()
	all := scenarios.Catalog()
	i := slices.IndexFunc(all, func(s *scenarios.Scenario) bool { return s.Name() == name })
	require.GreaterOrEqual(t, i, 0, "no scenario is named %s", name)
	return all[i]
}

// A recorder stands between the model and its world, to see a run apart from the oracle.
type recorder struct {
	*source
	sink subject.Sink

	// received are the acknowledged records, and arrived has the first time of each.
	received []string
	arrived  map[string]time.Time
	// resumedFrom is the position file as each start found it.
	resumedFrom []string
	// logs has the lines of each file in the log directory at the last stop.
	logs map[string][]string
}

// watch plays a scenario as it is written.
func watch(t *testing.T, name string) (*recorder, *scenarios.Outcome) {
	t.Helper()
	w, watched := &recorder{arrived: map[string]time.Time{}}, Subject()
	watched.OpenShipper = func(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
		positions, err := afero.ReadFile(env.FS, env.State+"/"+positionFile)
		if err != nil {
			positions = []byte(noFile)
		}
		w.resumedFrom, w.sink = append(w.resumedFrom, string(positions)), sink
		shipper, err := start(env, setup, w)
		w.source, _ = shipper.(*source)
		return w, err
	}
	outcome, err := scenarios.Run(t.Context(), watched, catalogued(t, name), scenarios.Options{States: scenarios.AsWritten})
	require.NoError(t, err)
	return w, outcome
}

const noFile = "no file"

func (w *recorder) Deliver(batch subject.Batch) error {
	if err := w.sink.Deliver(batch); err != nil {
		return err
	}
	for _, record := range batch.Records {
		w.received = append(w.received, string(record))
		if _, again := w.arrived[string(record)]; !again {
			w.arrived[string(record)] = w.env.Now()
		}
	}
	return nil
}

func (w *recorder) Close() error {
	err := w.source.Close()
	w.logs = map[string][]string{}
	entries, _ := afero.ReadDir(w.env.FS, w.env.Logs)
	for _, entry := range entries {
		if text, err := afero.ReadFile(w.env.FS, w.env.Logs+"/"+entry.Name()); err == nil {
			w.logs[entry.Name()] = strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
		}
	}
	return err
}

// copies says how often each line of a file was received. The probe is the last
// line of the newest file in the glob.
func (w *recorder) copies(name string) []int {
	count := map[string]int{}
	for _, record := range w.received {
		count[record]++
	}
	var copies []int
	for _, line := range w.logs[name] {
		copies = append(copies, count[line])
	}
	return copies
}
