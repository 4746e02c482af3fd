package stores

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/bench/internal/measure"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func TestEveryBenchmarkVerifiesItsSubjectsAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	results, err := measure.Run(t.Context(), dir, Benchmarks(0.002), 2, nil)
	require.NoError(t, err)
	require.Len(t, results.Figures, 2*len(workloads(nil))-1+4+1, "a bare file has no recovery, the broker has the echo too, and 64 writers the grouped bare file")
	for _, f := range results.Figures {
		require.Equal(t, spec.Pass, f.Verdict, "%s, %s: %s", f.Benchmark, f.Subject, f.Unverified)
		assert.Positive(t, f.Measures[0].Min)
		assert.NotEmpty(t, f.Sync)
	}
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

// tampered is the reference, with a change to what it gives back. It ignores the
// audit's errors, as a careless adapter might.
func tampered(name string, change func(records [][]byte) [][]byte) Subject {
	subject := referenceLog
	subject.Name = name
	subject.Replay = func(dir string, visit func([]byte) error) error {
		var records [][]byte
		err := referenceLog.Replay(dir, func(record []byte) error {
			records = append(records, bytes.Clone(record))
			return nil
		})
		for _, record := range change(records) {
			_ = visit(record)
		}
		return err
	}
	return subject
}

// forgetful acknowledges every second append without storing it.
type forgetful struct {
	Appender
	calls []int
}

func (f forgetful) Append(writer int, records [][]byte) error {
	if f.calls[writer]++; f.calls[writer]%2 == 0 {
		return nil
	}
	return f.Appender.Append(writer, records)
}

func TestAStoreThatIsUnfaithfulGetsNoFigure(t *testing.T) {
	lossy := referenceLog
	lossy.Name, lossy.Create = "drops appends", func(dir string, load Load) (Appender, error) {
		log, err := openLog(dir)
		return forgetful{log, make([]int, load.Writers)}, err
	}
	subjects := []Subject{
		tampered("faithful", func(r [][]byte) [][]byte { return r }),
		lossy,
		tampered("loses the first", func(r [][]byte) [][]byte { return r[1:] }),
		tampered("loses the last", func(r [][]byte) [][]byte { return r[:len(r)-1] }),
		tampered("loses all", func([][]byte) [][]byte { return nil }),
		tampered("repeats the last", func(r [][]byte) [][]byte { return append(r, r[len(r)-1]) }),
		tampered("repeats one and loses one", func(r [][]byte) [][]byte { r[1] = r[0]; return r }),
		tampered("reorders", func(r [][]byte) [][]byte { slices.Reverse(r); return r }),
		tampered("flips a bit", func(r [][]byte) [][]byte { r[2][RecordBytes-1] ^= 1; return r }),
		tampered("flips a label", func(r [][]byte) [][]byte { r[2][labelBytes-1] ^= 0x40; return r }),
		tampered("adds a fragment", func(r [][]byte) [][]byte { return append(r, r[0][:3]) }),
	}
	for _, timed := range []task{appending, replaying, recovering} {
		w := workload{name: "log/test", task: timed, load: Load{2, 2, 2}, subjects: subjects}
		results, err := measure.Run(t.Context(), t.TempDir(), []measure.Benchmark{{Name: w.name, Workload: w.describe(), Prepare: w.contenders}}, 1, nil)
		require.NoError(t, err)
		require.Len(t, results.Figures, len(subjects))
		assert.Equal(t, spec.Pass, results.Figures[0].Verdict)
		for _, f := range results.Figures[1:] {
			assert.Equal(t, spec.Fail, f.Verdict, "%s: %s", f.Workload, f.Subject)
			assert.Empty(t, f.Measures)
		}
	}
}

// BenchmarkStores gives the same measures as `shipwreck bench`. An operation is a whole
// workload with its setting up and checking, so ns/op is left out.
func BenchmarkStores(b *testing.B) {
	for _, benchmark := range Benchmarks(1) {
		b.Run(benchmark.Name, func(b *testing.B) {
			contenders, err := benchmark.Prepare(b.Context(), b.TempDir())
			require.NoError(b, err)
			for _, contender := range contenders {
				b.Run("subject="+strings.ReplaceAll(contender.Subject, " ", "-"), func(b *testing.B) {
					samples := map[string][]float64{}
					for b.Loop() {
						values, err := contender.Run(b.Context())
						require.NoError(b, err)
						for _, v := range values {
							unit := measure.BenchstatUnit(v.Name, v.Unit)
							samples[unit] = append(samples[unit], v.Amount)
						}
					}
					b.ReportMetric(0, "ns/op")
					for unit, amounts := range samples {
						median, _, _ := measure.Spread(amounts)
						b.ReportMetric(median, unit)
					}
				})
			}
		})
	}
}
