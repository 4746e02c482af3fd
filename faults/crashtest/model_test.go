package crashtest_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

var modelsInFull = flag.Bool("models", false, "give the ready models a full budget, and every planted bug")

// A modelOutcome is a test that keeps what a model tells it.
type modelOutcome struct {
	testing.TB
	// causes are those that count.
	causes []search.Cause
	errors []string
}

func (o *modelOutcome) CollectCause(cause search.Cause, _ string) {
	if cause.Standing == search.Counts {
		o.causes = append(o.causes, cause)
	}
}
func (o *modelOutcome) Error(args ...any)                 { o.errors = append(o.errors, fmt.Sprint(args...)) }
func (o *modelOutcome) Errorf(format string, args ...any) { o.Error(fmt.Sprintf(format, args...)) }
func (o *modelOutcome) Fatalf(format string, args ...any) {
	o.Errorf(format, args...)
	runtime.Goexit()
}

func modelOutcomeOf(t *testing.T, run func(testing.TB)) *modelOutcome {
	t.Helper()
	t.Setenv("TMPDIR", t.TempDir())
	o := &modelOutcome{TB: t}
	var running sync.WaitGroup
	running.Go(func() { run(o) })
	if running.Wait(); t.Skipped() {
		t.SkipNow()
	}
	t.Log(strings.Join(o.errors, "\n\n"))
	return o
}

// modelBudget keeps a search small, unless -models is given.
func modelBudget(small, full int) int {
	if *modelsInFull {
		return full
	}
	return small
}

func TestModelsPassACorrectStore(t *testing.T) {
	claims := crashtest.Claims{DurableReads: true, GoesOnAfterError: true}
	profiles := []faults.Profile{faults.Posix}
	if *modelsInFull {
		profiles = append(profiles, faults.Ext4)
	}
	for _, profile := range profiles {
		options := crashtest.Options{Profile: profile, States: modelBudget(100, 1500)}
		t.Run("log/"+profile.Name, func(t *testing.T) {
			crashtest.RunLog(t, crashtest.LogTest{Open: toyLog(0), CanEmpty: true, Claims: claims, Options: options})
		})
		t.Run("keyvalue/"+profile.Name, func(t *testing.T) {
			crashtest.RunKeyValue(t, crashtest.KeyValueTest{Open: toyKeyValue(0), Claims: claims, Options: options})
		})
	}
}

// Each of these logs fails the strict reading, and passes once it says what it promises.
func TestModelsAskOnlyWhatIsClaimed(t *testing.T) {
	options := crashtest.Options{States: modelBudget(8, 400), Faults: []crashtest.FaultKind{}}
	queue := func(dir string) (crashtest.Log, error) {
		log, err := toyLog(0)(dir)
		return crashtest.Log{Append: log.Append, Close: log.Close, Read: func() (uint64, [][]byte, error) {
			first, records, _ := log.Read()
			return 0, records, log.Trim(first + uint64(len(records)))
		}}, err
	}
	syncedOnRequest := func(dir string) (crashtest.Log, error) {
		log, err := toyLog(plantNoSync)(dir)
		log.Sync = log.Compact
		return log, err
	}
	for name, tests := range map[string][2]crashtest.LogTest{
		"queue":   {{Open: queue}, {Open: queue, ReadConsumes: true}},
		"sync":    {{Open: toyLog(plantNoSync)}, {Open: syncedOnRequest}},
		"batches": {{Open: toyLog(plantTornBatch)}, {Open: toyLog(plantTornBatch), Claims: crashtest.Claims{SplitsBatches: true}}},
	} {
		if name != "queue" && !*modelsInFull {
			continue
		}
		t.Run(name, func(t *testing.T) {
			strict, claimed := tests[0], tests[1]
			strict.Options, claimed.Options = options, options
			assert.NotEmpty(t, modelOutcomeOf(t, func(t testing.TB) { crashtest.RunLog(t, strict) }).causes) //nolint:thelper // It is the test.
			crashtest.RunLog(t, claimed)
		})
	}
}

func TestModelsFindPlantedBugs(t *testing.T) {
	for _, c := range []struct {
		name string
		bug  plantedBug
		// only is the kind of store that has the bug, if not both do.
		only string
		// quick is the kind of store that is tried without -models.
		quick   string
		claims  crashtest.Claims
		profile faults.Profile

		kind    search.Kind
		where   search.Where
		crashes int
		says    string
	}{
		{name: "no sync", bug: plantNoSync, kind: search.MissingSync, where: search.OnExt4, says: "fsync journal"},
		{name: "no directory sync", bug: plantNoDirSync, profile: faults.Posix, kind: search.MissingSync, says: "fsync the working directory"},
		{name: "ack before sync", bug: plantAckBeforeSync, kind: search.MissingSync, where: search.OnExt4, says: "promises"},
		{name: "no checksum", bug: plantNoChecksum, kind: search.TornWrite, where: search.OnExt4, says: "which nobody wrote"},
		{name: "torn batch", bug: plantTornBatch, says: "only part of"},
		{name: "cut not durable", bug: plantCutNotDurable, only: "log", quick: "log", kind: search.MissingSync, where: search.OnExt4, says: `promises "Cut(`},
		{name: "resurrected delete", bug: plantDeleteNotWritten, only: "keyvalue", says: "in place of nothing"},
		{name: "stale read", bug: plantStaleRead, only: "keyvalue", quick: "keyvalue", where: search.NoCrash, says: "in place of"},
		{name: "fragment after a short write", bug: plantFragment, kind: search.MishandledFault, where: search.NoCrash, says: "failed"},
		{name: "unsafe recovery", bug: plantUnsafeRecovery, kind: search.NotAtomic, says: "truncates journal"},
		{name: "torn tail kept", bug: plantTailKept, says: "then reopened"},
		{name: "unsafe compaction", bug: plantUnsafeCompaction, kind: search.MissingSync, where: search.OnExt4, says: "fsync journal.new"},
		{
			name: "stuck after an error", bug: plantStuckAfterError, claims: crashtest.Claims{GoesOnAfterError: true},
			kind: search.MishandledFault, where: search.NoCrash, says: "an earlier write failed",
		},
		{name: "shown and then lost", bug: plantOpenNotSynced, claims: crashtest.Claims{DurableReads: true}, kind: search.MissingSync, crashes: 2, says: "fsync journal"},
	} {
		for _, store := range []string{"log", "keyvalue"} {
			if c.only != "" && c.only != store || c.quick != store && !*modelsInFull {
				continue
			}
			t.Run(c.name+"/"+store, func(t *testing.T) {
				options := crashtest.Options{Profile: c.profile, States: modelBudget(64, 600)}
				o := modelOutcomeOf(t, func(t testing.TB) { //nolint:thelper // It is the test.
					if store == "log" {
						crashtest.RunLog(t, crashtest.LogTest{Open: toyLog(c.bug), Claims: c.claims, Options: options})
					} else {
						crashtest.RunKeyValue(t, crashtest.KeyValueTest{Open: toyKeyValue(c.bug), Claims: c.claims, Options: options})
					}
				})
				require.Len(t, o.errors, len(o.causes))
				assert.LessOrEqual(t, len(o.causes), 4, "one bug has few causes")
				for _, text := range o.errors {
					for _, cause := range o.causes {
						if strings.Contains(text, cause.Failure) && strings.Contains(text, c.says) && (c.kind == 0 || c.kind == cause.Kind) &&
							(c.where == 0 || c.where == cause.Where) && (c.crashes == 0 || c.crashes == len(cause.Crashes)) {
							_, calls, _ := strings.Cut(text, "calls   Open")
							assert.NotEmpty(t, calls)
							assert.Less(t, strings.Count(calls, "\n"), 12, "the example is short")
							return
						}
					}
				}
				t.Error("no cause is the planted one")
			})
		}
	}
}

func TestModelsDoNotBlameTheStoreWhenTheTimeIsUp(t *testing.T) {
	slow := func(dir string) (crashtest.Log, error) {
		time.Sleep(5 * time.Millisecond)
		return toyLog(0)(dir)
	}
	o := modelOutcomeOf(t, func(t testing.TB) { //nolint:thelper // It is the test.
		crashtest.RunLog(t, crashtest.LogTest{Open: slow, Options: crashtest.Options{Duration: time.Millisecond}})
	})
	assert.Empty(t, o.causes)
	require.Len(t, o.errors, 1)
	assert.Contains(t, o.errors[0], "too few crash states were checked")
}

func TestModelsBlameTheAdapter(t *testing.T) {
	changed := func(change func(*crashtest.KeyValue)) func(string) (crashtest.KeyValue, error) {
		return func(dir string) (crashtest.KeyValue, error) {
			kv, err := toyKeyValue(0)(dir)
			change(&kv)
			return kv, err
		}
	}
	for says, test := range map[string]crashtest.KeyValueTest{
		"has no Open":      {},
		"MinSize is 9":     {Open: toyKeyValue(0), Claims: crashtest.Claims{MinSize: 9, MaxSize: 8}},
		"no kind of fault": {Open: toyKeyValue(0), Options: crashtest.Options{Faults: []crashtest.FaultKind{9}}},
		"needs Get":        {Open: changed(func(kv *crashtest.KeyValue) { kv.Get = nil })},
		"must report a missing key with no error": {Open: changed(func(kv *crashtest.KeyValue) {
			kv.Get = func([]byte) ([]byte, bool, error) { return nil, false, errors.New("not found") }
		})},
		"uses the directory that it is given": {Open: func(string) (crashtest.KeyValue, error) {
			elsewhere := filepath.Join(os.TempDir(), "elsewhere")
			if err := os.MkdirAll(elsewhere, 0o777); err != nil {
				return crashtest.KeyValue{}, err
			}
			return toyKeyValue(0)(elsewhere)
		}},
	} {
		t.Run(says, func(t *testing.T) {
			o := modelOutcomeOf(t, func(t testing.TB) { crashtest.RunKeyValue(t, test) }) //nolint:thelper // It is the test.
			require.Len(t, o.errors, 1)
			assert.Contains(t, o.errors[0], says)
			assert.Empty(t, o.causes)
		})
	}
}

func FuzzModelLog(f *testing.F) {
	crashtest.FuzzLog(f, crashtest.LogTest{Open: toyLog(0), Options: crashtest.Options{States: 10}})
}

func FuzzModelKeyValue(f *testing.F) {
	crashtest.FuzzKeyValue(f, crashtest.KeyValueTest{Open: toyKeyValue(0), Options: crashtest.Options{States: 10}})
}

func BenchmarkModelKeyValue(b *testing.B) {
	benchmarkStates(b, func(o *observedT) { crashtest.RunKeyValue(o, crashtest.KeyValueTest{Open: toyKeyValue(0)}) })
}
