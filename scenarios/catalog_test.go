package scenarios_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/internal/slow"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

func runCatalog(t *testing.T, subj *subject.Subject, options scenarios.Options) []*scenarios.Outcome {
	t.Helper()
	if testing.Short() {
		// A budget that is small already is kept, or a hostile disk would destroy nothing.
		options.States = max(options.States/10, min(options.States, 20), 1)
	}
	// The pairs are many and alike. TestReferencePassesEveryPair plays them all.
	const onePairIn = 17
	seen := 0
	selected := slices.DeleteFunc(scenarios.Catalog(), func(s *scenarios.Scenario) bool {
		if !isPair(s) {
			return !s.Concerns(subj)
		}
		seen++
		return seen%onePairIn != 0
	})
	if options.Profile != faults.Posix || testing.Short() {
		// It costs as much as half of the others together, so it is played in one pass.
		selected = slices.DeleteFunc(selected, func(s *scenarios.Scenario) bool { return s.Name() == "rotation/event-queue-overflow" })
	}
	outcomes, err := scenarios.RunAll(t.Context(), scenarios.Cases([]*subject.Subject{subj}, selected), options, nil)
	require.NoError(t, err)
	require.Len(t, outcomes, len(selected))
	return outcomes
}

func isPair(s *scenarios.Scenario) bool { return scenarios.Match("pair/*", s.Name()) }

func named(t *testing.T, name string) *scenarios.Scenario {
	t.Helper()
	all := scenarios.Catalog()
	i := slices.IndexFunc(all, func(s *scenarios.Scenario) bool { return s.Name() == name })
	require.GreaterOrEqual(t, i, 0, name)
	return all[i]
}

func mutantNamed(t *testing.T, name string) *subject.Subject {
	t.Helper()
	all := subjects.Mutants()
	i := slices.IndexFunc(all, func(s *subject.Subject) bool { return s.Name == "mutant/"+name })
	require.GreaterOrEqual(t, i, 0, name)
	return all[i]
}

// events is a transcript without the lines that number its steps.
func events(o *scenarios.Outcome) []string {
	return slices.DeleteFunc(slices.Clone(o.Transcript), func(line string) bool { return strings.HasPrefix(line, "line ") })
}

func TestEveryScenarioIsAValidFileWithAReason(t *testing.T) {
	families := strings.Fields("basic rotation identity encoding framing crash io sink signal pair yours spool wal broker flow")
	for _, s := range scenarios.Catalog() {
		family, _, _ := strings.Cut(s.Name(), "/")
		assert.Contains(t, families, family)
		assert.True(t, strings.HasSuffix(s.Summary(), "."), "%s does not say why it matters", s.Name())
		_, err := scenarios.Parse(s.Name(), []byte(textOf(t, s)))
		assert.NoError(t, err)
	}
}

func TestReferencePassesTheCatalogue(t *testing.T) {
	t.Parallel()
	profiles := []faults.Profile{faults.Posix}
	if slow.Wanted() {
		profiles = append(profiles, faults.Journal, faults.Ext4)
	}
	for _, profile := range profiles {
		for _, o := range runCatalog(t, subjects.Reference(), scenarios.Options{Seed: 2, Profile: profile, States: 20}) {
			assert.Equal(t, spec.Pass, o.Verdict, "%s under %s: %s %+v\n%s", o.Scenario, profile, o.Reason, o.Breaks, o.Saved)
			assert.Equal(t, strings.HasSuffix(o.Scenario, "/control"), o.CrashStates == 0, o.Scenario)
		}
	}
}

func TestReferencePassesEveryPair(t *testing.T) {
	selected := slices.DeleteFunc(scenarios.Catalog(), func(s *scenarios.Scenario) bool { return !isPair(s) })
	cases := scenarios.Cases([]*subject.Subject{subjects.Reference()}, selected)
	outcomes, err := scenarios.RunAll(t.Context(), cases, scenarios.Options{States: scenarios.AsWritten}, nil)
	require.NoError(t, err)
	require.Len(t, outcomes, len(pairTexts))
	for _, o := range outcomes {
		assert.Equal(t, spec.Pass, o.Verdict, "%s: %s %+v", o.Scenario, o.Reason, o.Breaks)
		if !scenarios.Match("pair/recreate_*", o.Scenario) {
			// Only there can a log come and go while the shipper is down.
			assert.Zero(t, o.Excused, "%s has lines that a shipper may lose", o.Scenario)
		}
	}
}

func TestReferenceStaysIntactOnAHostileDisk(t *testing.T) {
	t.Parallel()
	limits := 0
	for _, o := range runCatalog(t, subjects.Reference(), scenarios.Options{Seed: 2, Profile: faults.Hostile, States: 20}) {
		assert.Contains(t, []spec.Verdict{spec.Pass, spec.Limit}, o.Verdict, "%s: %s %+v\n%s", o.Scenario, o.Reason, o.Breaks, o.Saved)
		if o.Verdict == spec.Limit {
			limits++
		}
	}
	assert.Positive(t, limits, "the disk destroyed nothing, so it was not hostile")
}

// neverStarts is a subject of every built-in kind.
func neverStarts() *subject.Subject {
	idle := errors.New("this subject does nothing")
	return &subject.Subject{
		Name: "idle", Features: spec.Features(), SeesStatuses: true,
		Claims: spec.Claims{
			Delivery: spec.ExactlyOnceDelivery, PowerLoss: true, ReadsInPlace: true, SkipsHoles: true, ReadsPreallocated: true,
			SendTimeout: time.Second, BudgetsDescriptors: true, DeadLetters: "*", OutlivesStderr: true,
		},
		OpenShipper: func(subject.Env, spec.Setup, subject.Sink) (subject.Shipper, error) { return nil, idle },
		OpenBroker:  func(subject.Env, spec.Setup) (subject.Broker, error) { return nil, idle },
		OpenQueues:  func(subject.Env, spec.Setup) (subject.Queues, error) { return nil, idle },
		OpenLog:     func(subject.Env) (subject.Log, error) { return nil, idle },
	}
}

func TestAnIdleSubjectPassesNothing(t *testing.T) {
	for _, o := range runCatalog(t, neverStarts(), scenarios.Options{}) {
		assert.Equal(t, spec.Fail, o.Verdict, o.Scenario)
	}
}

func TestOneSeedGivesOneHistory(t *testing.T) {
	t.Parallel()
	digests := func(seed uint64) map[string]string {
		all := map[string]string{}
		for _, o := range runCatalog(t, subjects.Reference(), scenarios.Options{Seed: seed, States: 10}) {
			require.Len(t, o.HistorySHA256, 64)
			all[o.Scenario] = o.HistorySHA256
		}
		return all
	}
	first := digests(7)
	assert.Equal(t, first, digests(7))
	other, err := scenarios.Run(t.Context(), subjects.Reference(), named(t, "wal/concurrent-clients"), scenarios.Options{Seed: 8, States: 10})
	require.NoError(t, err)
	assert.NotEqual(t, first[other.Scenario], other.HistorySHA256)
}

func TestDroppedSyncsAreCaughtAndReplayed(t *testing.T) {
	for _, mutant := range []*subject.Subject{mutantNamed(t, "no-dir-sync"), mutantNamed(t, "no-file-sync")} {
		for _, name := range []string{"rotation/rename", "spool/files", "wal/segment-roll"} {
			t.Run(mutant.Name+"/"+name, func(t *testing.T) {
				found, err := scenarios.Run(t.Context(), mutant, named(t, name), scenarios.Options{})
				require.NoError(t, err)
				require.Equal(t, spec.Fail, found.Verdict)
				assert.True(t, slices.Contains(found.Broken, spec.NoLoss) || slices.Contains(found.Broken, spec.ExactlyOnce), "%v", found.Broken)
				assert.Contains(t, strings.Join(found.Cause, "\n"), "did not survive")

				saved, err := scenarios.Parse("saved.scenario", found.Saved)
				require.NoError(t, err)
				assert.Equal(t, mutant.Name, saved.Subject())
				again, err := scenarios.Replay(t.Context(), mutant, saved)
				require.NoError(t, err)
				assert.Equal(t, spec.Fail, again.Verdict)
				assert.Equal(t, found.Breaks, again.Breaks)
				assert.Equal(t, events(found), events(again))
			})
		}
	}
}

func TestPlantedStoreBugsBreakTheRightClause(t *testing.T) {
	for _, c := range []struct {
		mutant, scenario string
		// Whatever else a store gets wrong also leaves its calls in no legal order.
		besides []spec.Clause
	}{
		{"stale-reads", "wal/append-and-reopen", nil},
		{"stale-reads", "broker/topics-and-partitions", nil},
		{"stale-reads", "flow/move-between-queues", nil},
		{"early-ack", "wal/kill", []spec.Clause{spec.NoLoss}},
		{"early-ack", "broker/topics-and-partitions", []spec.Clause{spec.NoLoss}},
		{"early-ack", "flow/content-outlasts-power-loss", []spec.Clause{spec.NoLoss}},
		{"half-commits", "wal/torn-batch", []spec.Clause{spec.Atomic}},
		{"half-commits", "flow/move-between-queues", []spec.Clause{spec.Atomic}},
		{"forgetful-broker", "broker/batch-sent-again", []spec.Clause{spec.ExactlyOnce}},
	} {
		found, err := scenarios.Run(t.Context(), mutantNamed(t, c.mutant), named(t, c.scenario), scenarios.Options{})
		require.NoError(t, err)
		assert.Equal(t, spec.Fail, found.Verdict, c)
		assert.ElementsMatch(t, append(c.besides, spec.Linearizable), found.Broken, c)
		assert.Contains(t, string(found.View), "<html", c)
	}
}

func TestReferenceWithClientsAsGoroutines(t *testing.T) {
	for _, name := range []string{
		"wal/concurrent-clients", "wal/sixty-four-clients", "broker/concurrent-clients", "broker/sixty-four-clients",
		"flow/concurrent-sessions", "flow/sixty-four-sessions",
	} {
		o, err := scenarios.Run(t.Context(), subjects.Reference(), named(t, name), scenarios.Options{Goroutines: true, States: 100})
		require.NoError(t, err)
		assert.Equal(t, spec.Pass, o.Verdict, "%s: %s %+v", name, o.Reason, o.Breaks)
		assert.Contains(t, o.Coverage, "10 runs with goroutines")
	}
	o, err := scenarios.Run(t.Context(), mutantNamed(t, "early-ack"), named(t, "wal/sixty-four-clients"), scenarios.Options{Goroutines: true})
	require.NoError(t, err)
	// Whether a record is lost, or only its offset given twice, is up to the scheduler.
	assert.Equal(t, spec.Fail, o.Verdict)
	assert.Contains(t, o.Broken, spec.Linearizable)
}

func TestRetentionAndTamperingAskNothingImpossible(t *testing.T) {
	for _, text := range []string{
		"retain bytes 2000\nstart\nappend 60\nwait 1m\nread",
		"queues in\nstart\nput in 2\nwait 1m\nkill\ntamper 2 garbage\nstart",
		"start\nclients 8 calls=8\nkill\ntamper 3 flip\nstart",
	} {
		for seed := range uint64(4) {
			assert.Empty(t, play(t, subjects.Reference(), text, scenarios.Options{Seed: seed, States: 20}).Breaks, text)
		}
	}
}

func TestRetentionThatNeverDropsBreaksReleases(t *testing.T) {
	subj := subjects.Reference()
	open := subj.OpenBroker
	subj.OpenBroker = func(env subject.Env, setup spec.Setup) (subject.Broker, error) {
		setup.RetainBytes = 0
		return open(env, setup)
	}
	found, err := scenarios.Run(t.Context(), subj, named(t, "broker/retention-by-size"), scenarios.Options{})
	require.NoError(t, err)
	assert.Equal(t, []spec.Clause{spec.Releases}, found.Broken)
}
