package scenarios

import (
	"context"
	"errors"
	"iter"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// A failing backend has a plan for each stage of a search, and cannot play one of them. The
// others show a limit, which is what takes a search through every stage.
type failing struct{ stage string }

var errMount = errors.New("the mount failed")

func (b failing) Play(_ context.Context, stage string) (*verdict.Run, error) {
	if stage == b.stage {
		return nil, errMount
	}
	return &verdict.Run{Run: history.Run{History: history.History{{Kind: history.PowerLost}, {Kind: history.Died}}}}, nil
}

func (failing) Control(context.Context, bool) (*verdict.ControlFailure, error) { return nil, nil }
func (failing) Attempts(context.Context) iter.Seq[string]                      { return slices.Values([]string{"first"}) }
func (failing) Same(*verdict.Run) string                                       { return "repeat" }
func (failing) Coverage() verdict.Coverage                                     { return verdict.Coverage{} }

func (failing) Variations(func() *verdict.Judged) iter.Seq[[]string] {
	return slices.Chunk([]string{"other", "variation"}, 2)
}

func (failing) Smaller(func() *verdict.Judged) iter.Seq[[]string] {
	return slices.Chunk([]string{"other", "smaller"}, 2)
}

func TestAnErrorOfTheHarnessIsNeverAVerdict(t *testing.T) {
	for _, stage := range []string{"first", "variation", "smaller", "repeat"} {
		_, err := search(t.Context(), failing{stage}, verdict.Policy{Checker: check.Delivery, Racy: true})
		assert.ErrorIs(t, err, errMount, stage)
	}
}
