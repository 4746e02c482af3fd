package check

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A power loss may fall anywhere, and what came before it is checked alone.
func TestNoPrefixOfACorrectHistoryViolatesAClause(t *testing.T) {
	for name, store := range stores {
		for seed := range uint64(20) {
			events := store.generate(seed, 4).run(40, 40)
			for end := range events {
				require.Empty(t, store.checker.Check(events[:end], spec.Claims{}).Violations, "%s, seed %d, %d events", name, seed, end)
			}
		}
	}
}
