package reports

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func TestEachClauseHasWordsForItsViolation(t *testing.T) {
	for _, clause := range spec.Clauses() {
		assert.Contains(t, wordsOfClauses(), clause)
	}
}

func TestALinkNamesACaseAsItsCellDoes(t *testing.T) {
	assert.Equal(t, "#subject=a%26b+%5Cxff&scenario=wal%2Fkill", caseLink("a&b \xff", "wal/kill"))
	assert.Equal(t, "#cause=2", causeLink(2))
}
