package fuzz_test

import (
	"os"
	"path"
	"path/filepath"
	"testing"

	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/gen"
	"github.com/leanovate/gopter/prop"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/fuzz"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

func FuzzTaildir(f *testing.F)  { fuzzScenarios(f, fuzz.Taildir) }
func FuzzSpooldir(f *testing.F) { fuzzScenarios(f, fuzz.Spooldir) }
func FuzzWAL(f *testing.F)      { fuzzScenarios(f, fuzz.WAL) }
func FuzzBroker(f *testing.F)   { fuzzScenarios(f, fuzz.Broker) }
func FuzzFlow(f *testing.F)     { fuzzScenarios(f, fuzz.Flow) }

func fuzzScenarios(f *testing.F, kind fuzz.Kind) {
	f.Helper()
	const kill, powerLoss = "\x0e", "\x0f"
	for _, scenario := range []string{"", "a few moves", "any bytes at all are a scenario, and three make a move"} {
		f.Add([]byte(scenario), []byte{})
		f.Add([]byte(scenario), []byte("\x00\x00\x00\x00\x00"+powerLoss+"\x01\x02\x00\x00\x00\x00"+kill))
	}
	reference := subjects.Reference()
	f.Fuzz(func(t *testing.T, scenario, choices []byte) {
		finding, err := fuzz.Try(t.Context(), reference, kind, scenario, choices)
		require.NoError(t, err)
		if finding != nil {
			t.Fatalf("%s\nreplay: shipwreck replay %s", finding, keepFinding(t, finding))
		}
	})
}

// keepFinding saves a scenario file where it outlives the test.
func keepFinding(t *testing.T, finding *fuzz.Finding) string {
	t.Helper()
	file, err := filepath.Abs(filepath.Join("testdata", "found", path.Base(finding.Scenario)+".scenario"))
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
	require.NoError(t, os.WriteFile(file, finding.Saved, 0o644))
	return file
}

// checkProperty has gopter draw scenarios and their choices. Each draws its own
// weights from its first bytes. Try shrinks better than gopter could, since it
// knows the steps, so the generators have no shrinkers.
func checkProperty(t *testing.T, subj *subject.Subject, kind fuzz.Kind, runs int) (found *fuzz.Finding) {
	t.Helper()
	parameters := gopter.DefaultTestParametersWithSeed(1)
	parameters.MinSuccessfulTests, parameters.MinSize, parameters.MaxSize = runs, 8, 60
	// Most choices are benign, or every run would crash at its first calls.
	choice := gen.Weighted([]gen.WeightedGen{{Weight: 3, Gen: gen.Const(uint8(0))}, {Weight: 1, Gen: gen.UInt8()}})
	result := prop.ForAllNoShrink(func(scenario, choices []byte) (bool, error) {
		var err error
		found, err = fuzz.Try(t.Context(), subj, kind, scenario, choices)
		return found == nil, err
	}, gen.SliceOf(gen.UInt8()), gen.SliceOfN(200, choice)).Check(parameters)
	require.NoError(t, result.Error)
	return found
}

func TestReferenceOnGeneratedScenarios(t *testing.T) {
	runs := 400
	if testing.Short() {
		runs = 40
	}
	for _, kind := range fuzz.Kinds(subjects.Reference()) {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			if finding := checkProperty(t, subjects.Reference(), kind, runs); finding != nil {
				t.Fatalf("%s\nreplay: shipwreck replay %s", finding, keepFinding(t, finding))
			}
		})
	}
}

func TestGeneratedScenariosCatchAMutantOfEachKind(t *testing.T) {
	for _, kind := range fuzz.Kinds(subjects.Reference()) {
		require.NotNil(t, checkProperty(t, builtIn(t, "mutant/no-file-sync"), kind, 200), kind)
	}
}

func builtIn(t *testing.T, name string) *subject.Subject {
	t.Helper()
	for _, subj := range subjects.All() {
		if subj.Name == name {
			return subj
		}
	}
	t.Fatalf("there is no subject %s", name)
	return nil
}
