package fuzz_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/commands"
	"github.com/leanovate/gopter/gen"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

// These tests judge the stores by a model of their own, so that a mistake which the
// oracle shares with the reference does not go unseen.

func TestStoresBehaveLikePlainLists(t *testing.T) {
	seeds := 16
	if testing.Short() {
		seeds = 6
	}
	for _, kind := range storeKinds {
		t.Run(kind.name, func(t *testing.T) {
			if failure := kind.search(t, subjects.Reference(), seeds); failure != nil {
				t.Fatalf("%v\n\n%s", failure.err, failure.scenario(t))
			}
		})
	}
}

func TestCommandsFindPlantedBugsAndPrintScenariosThatReplay(t *testing.T) {
	planted := map[string][]string{
		"wal":    {"no-file-sync", "early-ack"},
		"broker": {"early-ack", "forgetful-broker"},
		"flow":   {"early-ack", "half-commits"},
	}
	mutants := subjects.Mutants()
	for _, kind := range storeKinds {
		for _, name := range planted[kind.name] {
			t.Run(kind.name+"/"+name, func(t *testing.T) {
				i := slices.IndexFunc(mutants, func(s *subject.Subject) bool { return s.Name == "mutant/"+name })
				require.GreaterOrEqual(t, i, 0)
				failure := kind.search(t, mutants[i], 40)
				require.NotNil(t, failure, "it survived")
				text := failure.scenario(t)
				t.Logf("%v\n\n%s", failure.err, text)
				assert.LessOrEqual(t, len(failure.steps), 6, "commands after shrinking")

				saved, err := scenarios.Parse("shrunk.scenario", text)
				require.NoError(t, err)
				require.Equal(t, mutants[i].Name, saved.Subject())
				outcome, err := scenarios.Replay(t.Context(), mutants[i], saved)
				require.NoError(t, err)
				assert.Equal(t, spec.Fail, outcome.Verdict)
				outcome, err = scenarios.Replay(t.Context(), subjects.Reference(), saved)
				require.NoError(t, err)
				assert.Empty(t, outcome.Broken, "it fails without the bug too")
			})
		}
	}
}

// A commandRun is one list of commands on its way through a system.
type commandRun struct {
	*storeSystem
	kind  storeKind
	steps []string
	err   error
}

// search returns the shortest run that it could make of the first one to fail.
func (k storeKind) search(t *testing.T, subj *subject.Subject, seeds int) (failed *commandRun) {
	t.Helper()
	for seed := range seeds {
		parameters := gopter.DefaultTestParametersWithSeed(int64(seed))
		parameters.MinSuccessfulTests, parameters.MinSize, parameters.MaxSize = 4, 10, 50
		draw := k.commands(seed)
		result := commands.Prop(&commands.ProtoCommands{
			InitialStateGen: func(*gopter.GenParameters) *gopter.GenResult {
				return gopter.NewGenResult(&storeModel{lists: map[string][]string{}}, gopter.NoShrinker)
			},
			NewSystemUnderTestFunc: func(commands.State) commands.SystemUnderTest { return k.start(subj, seed) },
			GenCommandFunc:         func(state commands.State) gopter.Gen { return draw(state.(*storeModel)) },
			// gopter keeps each shorter list that still fails, so the last is the shortest.
			DestroySystemUnderTestFunc: func(system commands.SystemUnderTest) {
				if run := system.(*commandRun); run.err != nil {
					failed = run
				}
			},
		}).Check(parameters)
		if result.Status == gopter.TestFailed {
			return failed
		}
		require.True(t, result.Passed(), "seed %d: %v\n%s", seed, result.Error, result.ErrorStack)
	}
	return nil
}

func (k storeKind) start(subj *subject.Subject, seed int) *commandRun {
	s := &storeSystem{subject: subj, setup: k.setup, now: time.Unix(1e9, 0), batches: map[int]sentBatch{}}
	s.disk = faults.New(faults.Options{Choices: faults.NewChoices(faults.Seeded(uint64(seed)))})
	run := &commandRun{storeSystem: s, kind: k}
	run.err = boot(s.disk).Mkdir("/state", 0o755)
	s.disk.Sync()
	run.err = cmp.Or(run.err, s.open())
	return run
}

// commands weighs the commands anew for each seed, and leaves some out. A mix that
// is always the same seldom lets a queue grow long or crashes come in a row.
func (k storeKind) commands(seed int) func(*storeModel) gopter.Gen {
	var pool []commandMaker
	for i, maker := range k.makers {
		weight := []int{1, 2, 4, 8, 0}[faults.Seeded(uint64(seed)).Choose("weight", i, 5)]
		if i == 0 {
			weight++
		}
		pool = append(pool, slices.Repeat([]commandMaker{maker}, weight)...)
	}
	return func(m *storeModel) gopter.Gen {
		const rolls = 8
		name := fmt.Sprint("c", m.commands)
		return gen.SliceOfN(rolls, gen.UInt8()).Map(func(drawn []uint8) commands.Command {
			d := decisions(drawn)
			return oneOf(&d, pool...)(&d, name)
		}).WithShrinker(gopter.NoShrinker)
	}
}

// stepResult carries the run to PostCondition, which gopter does not show it.
type stepResult struct {
	run  *commandRun
	seen observation
}

func (c storeCommand) String() string                 { return c.steps }
func (storeCommand) PreCondition(commands.State) bool { return true }

func (c storeCommand) NextState(state commands.State) commands.State {
	state.(*storeModel).advance(c)
	return state
}

func (c storeCommand) Run(system commands.SystemUnderTest) commands.Result {
	run := system.(*commandRun)
	if run.err != nil {
		return stepResult{run: run}
	}
	run.steps = append(run.steps, c.steps)
	return stepResult{run, run.perform(func() error { return c.system(run.storeSystem) }, c.reads)}
}

func (storeCommand) PostCondition(state commands.State, result commands.Result) *gopter.PropResult {
	r := result.(stepResult)
	r.run.err = cmp.Or(r.run.err, state.(*storeModel).judge(r.seen))
	return gopter.NewPropResult(r.run.err == nil, "the store agrees with the model")
}

// scenario writes the run as a file for `shipwreck replay`. The interpreter makes up
// other records, so the sweep has to find again what the power losses left.
func (r *commandRun) scenario(t *testing.T) []byte {
	t.Helper()
	text := fmt.Appendf(nil, "%sstart\n%s\n", r.kind.settings, strings.Join(r.steps, "\n"))
	parsed, err := scenarios.Parse(r.kind.name+"-commands.scenario", text)
	require.NoError(t, err, "%s", text)
	outcome, err := scenarios.Run(t.Context(), r.subject, parsed, scenarios.Options{Seed: 1})
	require.NoError(t, err, "%s", text)
	if outcome.Saved == nil {
		return fmt.Appendf(nil, "# The oracle saw no break in this.\nsubject %q\n%s", r.subject.Name, text)
	}
	return outcome.Saved
}
