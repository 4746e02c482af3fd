package bench

import (
	"context"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/reference/taildir"
)

// An auditSink keeps a flaw to itself, since an error would only be retried.
type auditSink struct {
	audit audit
	flaw  error
}

func (s *auditSink) Deliver(_ context.Context, d shipper.Delivery) error {
	for _, run := range d.Runs {
		for _, record := range run.Records {
			if s.flaw == nil {
				s.flaw = s.audit.take(record.Body)
			}
		}
	}
	return nil
}

// BenchmarkLines times taildir, the log with its syncs, and the audit, from an
// empty state directory to a closed one.
func BenchmarkLines(b *testing.B) {
	w := workload{files: 4, linesEach: 250_000}
	glob, size := w.write(b)
	b.SetBytes(size)
	for b.Loop() {
		source, err := taildir.New(afero.NewOsFs(), taildir.Options{Groups: []taildir.Group{{Glob: glob}}})
		require.NoError(b, err)
		sink := &auditSink{audit: w.audit()}
		s, err := shipper.Open(afero.NewOsFs(), shipper.Options{StateDir: diskDir(b), Sources: []shipper.Source{source}, Sink: sink})
		require.NoError(b, err)
		require.NoError(b, s.Drain(b.Context()))
		require.NoError(b, s.Close())
		require.NoError(b, sink.flaw)
		require.Zero(b, sink.audit.owed(), "lines never arrived")
	}
	b.ReportMetric(float64(b.N*w.lines())/b.Elapsed().Seconds(), "lines/s")
}
