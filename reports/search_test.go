package reports_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// searched gives a run of one passing case for each of the settings.
func searched(world string, settings ...string) (documents []spec.Results) {
	for i, text := range settings {
		document := shard(fmt.Sprint("plan", i), 0, 1, fmt.Sprintf("case%d pass", i))
		document.Parts[0].Settings, document.Results[0].World = text, world
		documents = append(documents, document)
	}
	return documents
}

func TestAWeakerSearchIsNeverGreen(t *testing.T) {
	const usual, none = "seed 1, profile posix, states 300", "seed 1, profile posix, states 0"
	const green, undecided = spec.Pass, spec.Inconclusive
	// A semicolon parts the settings of two runs.
	for _, test := range []struct {
		world, was, now string
		want            spec.Verdict
		says            string
	}{
		{"sim", usual, usual, green, ""},
		{"sim", usual, "seed 2, profile posix, states 300, a corpus", green, ""},
		{"sim", usual, "profile posix, states 301", green, "DEEPER SEARCH"},
		{"sim", usual, "profile posix, states 299", undecided, "WEAKER SEARCH"},
		{"sim", usual, "profile hostile, states 1200", undecided, "WEAKER SEARCH"},
		{"sim", usual, usual + ", goroutines", undecided, "WEAKER SEARCH"},
		{"sim", usual + ", goroutines", usual, undecided, "WEAKER SEARCH"},
		{"sim", usual, "", undecided, "WEAKER SEARCH"},
		{"sim", usual, "profile posix\ns x pass, states 300", undecided, "WEAKER SEARCH"},
		{"sim", "", none, green, "NEW SEARCH"},
		{"proc", usual, "profile ext4, states 300, goroutines", green, ""},
		{"proc", usual, none, undecided, "WEAKER SEARCH"},
		{"sim", usual + ";" + none, usual + ";" + none, green, ""},
		{"sim", usual + ";" + none, usual + ";" + usual, green, "DEEPER SEARCH"},
		{"sim", usual + ";" + none, none + ";" + none, undecided, "WEAKER SEARCH"},
		{"sim", usual + ";" + usual, usual + ";" + none, undecided, "WEAKER SEARCH"},
	} {
		t.Run(test.world+" "+test.was+" to "+test.now, func(t *testing.T) {
			before := load(t, folders(t, searched(test.world, strings.Split(test.was, ";")...)...)...)
			now := load(t, folders(t, searched(test.world, strings.Split(test.now, ";")...)...)...)
			first, err := baseline(t, "format 1").Compare(before).Updated()
			require.NoError(t, err)
			c := baseline(t, written(t, first)).Compare(now)
			assert.Equal(t, test.want, c.Verdict())
			assert.Equal(t, test.says, regexp.MustCompile(`^[A-Z]+ SEARCH`).FindString(changes(t, c)))
			assert.Equal(t, test.says != "", c.Outdated())
			updated, err := c.Updated()
			require.NoError(t, err)
			assert.Empty(t, changes(t, baseline(t, written(t, updated)).Compare(now)))
		})
	}
}

func TestAnUpdateKeepsTheCommentsOfSearches(t *testing.T) {
	const before = `format 1
# Quick, for now.
search s --states 0 --profile posix # Goes with its line.
search s --states 9 --profile posix --goroutines # Stays.
search search --states 9
search --states pass
`
	now := load(t, folders(t, searched("sim", "profile posix, states 9, goroutines", "profile posix, states 5")...)...)
	updated, err := baseline(t, before).Compare(now).Updated()
	require.NoError(t, err)
	assert.Equal(t, `format 1
# Quick, for now.
search s --states 5 --profile posix
search s --states 9 --profile posix --goroutines # Stays.
s case0 pass
s case1 pass
`, written(t, updated))
}
