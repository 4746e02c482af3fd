package generate

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/kinds/logs"
	"github.com/shipwreck/shipwreck/scenarios/kinds/queues"
	"github.com/shipwreck/shipwreck/scenarios/kinds/shipper"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func generated(g Kind, plan uint64, moves int) Scenario {
	rng := rand.New(rand.NewPCG(plan, 7))
	cells := make([]uint32, moves)
	for i := range cells {
		cells[i] = rng.Uint32()
	}
	return g.Generate(spec.Features(), plan, cells)
}

func TestEveryScenarioParsesAsItsKind(t *testing.T) {
	for want, kind := range map[*play.Kind]Kind{shipper.Follower: Taildir, shipper.Spooler: Spooldir, logs.Log: WAL, logs.Broker: Broker, queues.Kind: Flow} {
		for plan := range uint64(500) {
			s := generated(kind, plan, 20)
			parsed, err := kinds.Parse("generated", []byte(s.Text()))
			require.NoError(t, err, s.Text())
			require.Equal(t, want.Name, parsed.Kind, s.Text())
		}
	}
}

func TestWeightsVaryWithThePlan(t *testing.T) {
	var trims []int
	for plan := range uint64(30) {
		trims = append(trims, strings.Count(generated(WAL, plan, 300).Text(), "trim"))
	}
	assert.Zero(t, slices.Min(trims), "no plan leaves the move out")
	assert.Greater(t, slices.Max(trims), 50, "no plan makes it common")
}

func TestWithoutKeepsAScenarioFair(t *testing.T) {
	race := Scenario{Steps: []string{"start", "race 3 2", "rename a b", "write a 1", "wait"}}
	assert.Equal(t, []string{"start", "race 3 1", "write a 1", "wait"}, race.Without(2, 1).Steps)
	assert.Equal(t, []string{"start", "race 3 1", "rename a b"}, race.Without(3, 9).Steps)
	assert.Equal(t, []string{"start", "wait"}, race.Without(2, 2).Steps)

	fragments := Scenario{Steps: []string{`cri a stdout P "begun "`, "wait", `cri a stdout F "and ended"`}}
	assert.Equal(t, []string{"wait"}, fragments.Without(2, 1).Steps)
	assert.Len(t, fragments.Without(1, 1).Steps, 2)
}

func TestSimplerKeepsTheSettingsOfADeclaredText(t *testing.T) {
	s := Scenario{Settings: []string{"decode replace"}, Steps: []string{`write a "\xff\n" yields="\ufffd"`, "write a 2 crlf"}}
	var simpler []string
	for _, p := range s.Simpler() {
		assert.Equal(t, s.Settings, p.Settings)
		assert.Equal(t, s.Steps[0], p.Steps[0])
		simpler = append(simpler, p.Steps[1])
	}
	assert.Equal(t, []string{"write a 1 crlf", "write a 2"}, simpler)
}

func TestSimplerComesToAnEnd(t *testing.T) {
	for plan := range uint64(20) {
		s, rounds := generated(Taildir, plan, 5), 0
		for next := s.Simpler(); len(next) > 0; next = s.Simpler() {
			s, rounds = next[len(next)-1], rounds+1
			require.Less(t, rounds, 1000, s.Text())
		}
	}
}
