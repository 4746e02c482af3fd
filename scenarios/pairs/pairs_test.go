package pairs

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A meeting names two rows of different tables, and leaves the third table's place empty.
type meeting [3]string

func rowNames() (names [3][]string) {
	for _, row := range fileEvents {
		names[0] = append(names[0], row.name)
	}
	for _, row := range sinkStates {
		names[1] = append(names[1], row.name)
	}
	for _, row := range processEvents {
		names[2] = append(names[2], row.name)
	}
	return names
}

func TestEveryPairMeetsWithABaseRow(t *testing.T) {
	names, met := rowNames(), map[meeting]int{}
	for name := range combine(fileEvents, sinkStates, processEvents) {
		rows := strings.Split(strings.TrimPrefix(name, "pair/"), "_")
		require.Len(t, rows, 3, name)
		for third, row := range rows {
			if pair := meeting(rows); slices.Contains(names[third][:baseRows], row) {
				pair[third] = ""
				met[pair]++
			}
		}
	}
	want := map[meeting]int{}
	for _, file := range names[0] {
		for _, sink := range names[1] {
			for _, process := range names[2] {
				want[meeting{file, sink, ""}], want[meeting{file, "", process}], want[meeting{"", sink, process}] = 1, 1, 1
			}
		}
	}
	assert.Equal(t, want, met)
}

func TestNewRowsChangeNoScenario(t *testing.T) {
	// Baselines hold these scenarios. A row that is appended needs no change here.
	stored := maps.Collect(combine(fileEvents[:11], sinkStates[:9], processEvents[:8]))
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		_, steps, _ := strings.Cut(stored[name], "\n")
		fmt.Fprintln(sum, name, steps)
	}
	assert.Equal(t, "f931c4fd93f6", fmt.Sprintf("%.6x", sum.Sum(nil)), "a row was changed or moved")

	grown := maps.Collect(combine(
		append(slices.Clone(fileEvents), fileEvent{name: "new"}),
		append(slices.Clone(sinkStates), sinkState{name: "new"}),
		append(slices.Clone(processEvents), processEvent{name: "new"}),
	))
	assert.Greater(t, len(grown), len(stored))
	assert.Subset(t, grown, stored)
}

func TestEveryScenarioHasTheStepsOfItsRows(t *testing.T) {
	for _, file := range fileEvents {
		for _, sink := range sinkStates {
			for _, process := range processEvents {
				name, text := compose(file, sink, process)
				assert.Contains(t, text, "\n"+strings.ReplaceAll(file.later, "; ", "\n")+"\n", name)
				assert.Contains(t, text, "\n"+strings.Split(file.event, ";")[0]+"\n", name)
				assert.Equal(t, sink.name != "up", strings.Contains(text, "\nsink "), name)
			}
		}
	}
}
