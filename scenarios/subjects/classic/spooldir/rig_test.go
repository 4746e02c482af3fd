package spooldir

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func run(t *testing.T, model *subject.Subject, name string, options scenarios.Options) *scenarios.Outcome {
	t.Helper()
	for _, scenario := range scenarios.Catalog() {
		if scenario.Name() == "spool/"+name {
			outcome, err := scenarios.Run(t.Context(), model, scenario, options)
			require.NoError(t, err)
			return outcome
		}
	}
	require.FailNow(t, "no scenario is named spool/"+name)
	return nil
}

// A recorder stands between a model and its world, to see a run apart from the oracle.
type recorder struct {
	*source
	sink    subject.Sink
	outcome *scenarios.Outcome

	// received are the acknowledged records, and unanswered those of failed deliveries.
	received, unanswered []string
	// disk is the text of each file at the last stop.
	disk map[string]string
}

// judged plays a scenario as it is written. The verdict must be that one, with just
// those clauses broken.
func judged(t *testing.T, model *subject.Subject, name string, verdict spec.Verdict, broken ...spec.Clause) *recorder {
	t.Helper()
	w, watched := &recorder{}, *model
	watched.OpenShipper = func(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
		shipper, err := model.OpenShipper(env, setup, w)
		w.sink = sink
		w.source, _ = shipper.(*source)
		return w, err
	}
	w.outcome = run(t, &watched, name, scenarios.Options{States: scenarios.AsWritten})
	assert.Equal(t, verdict, w.outcome.Verdict, "%s, %s: %s %+v", model.Name, name, w.outcome.Reason, w.outcome.Breaks)
	assert.ElementsMatch(t, broken, w.outcome.Broken, "%s, %s", model.Name, name)
	return w
}

func (w *recorder) Deliver(batch subject.Batch) error {
	err, list := w.sink.Deliver(batch), &w.received
	if err != nil {
		list = &w.unanswered
	}
	for _, record := range batch.Records {
		*list = append(*list, string(record))
	}
	return err
}

func (w *recorder) Close() error {
	w.disk = map[string]string{}
	_ = afero.Walk(w.env.FS, "/", func(name string, _ fs.FileInfo, _ error) error {
		if text, err := afero.ReadFile(w.env.FS, name); err == nil {
			w.disk[name] = string(text)
		}
		return nil
	})
	return w.source.Close()
}

// lines joins the lines of files in the spool directory.
func (w *recorder) lines(names ...string) (lines []string) {
	for _, name := range names {
		lines = append(lines, strings.Split(strings.TrimSuffix(w.disk["/logs/"+name], "\n"), "\n")...)
	}
	return lines
}

// beforeProbe is what was received, less the probe's one record.
func (w *recorder) beforeProbe() []string { return w.received[:len(w.received)-1] }
