package reports_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

const green, red, undecided = spec.Pass, spec.Fail, spec.Inconclusive

// tested gives a passing case for each list of conditions, between semicolons.
func tested(t *testing.T, lists string) *reports.Saved {
	t.Helper()
	var documents []spec.Results
	for i, list := range strings.Split(lists, ";") {
		document := shard(fmt.Sprint("plan", i), 0, 1, fmt.Sprintf("case%d pass", i))
		if settings, old := strings.CutPrefix(list, "old "); old {
			document.Parts[0].Settings = settings
		} else {
			document.Results[0].Conditions = map[string]string{"world": "sim"}
			for condition := range strings.FieldsSeq(list) {
				name, value, _ := strings.Cut(condition, "=")
				document.Results[0].Conditions[name] = value
			}
		}
		documents = append(documents, document)
	}
	return load(t, folders(t, documents...)...)
}

func updatedText(t *testing.T, b *reports.Baseline, saved *reports.Saved) string {
	t.Helper()
	updated, err := b.Compare(saved).Updated()
	require.NoError(t, err)
	return written(t, updated)
}

func titles(t *testing.T, c *reports.Comparison) string {
	t.Helper()
	return strings.Join(regexp.MustCompile(`(?m)^[A-Z][A-Z -]+[A-Z]`).FindAllString(changes(t, c), -1), ";")
}

func TestAWeakerTestIsNeverGreenAndAHarderOneIs(t *testing.T) {
	for weak, hard := range map[string]string{
		"states=299": "states=300", "delivery=at-least-once": "delivery=exactly-once", "": "max_repeats=9", "max_repeats=10": "max_repeats=0",
		"normalises=cr,trim": "normalises=cr", "normalises=nul": "", "limits=a/*:intact": "", "max_line=16:cut": "", "splits_batches=true": "",
		"scan_interval=1m0s": "scan_interval=2s", "startup=5s": "", "rotate_grace=1s": "rotate_grace=2s", " ": "ordered=true",
		"states=5;states=0": "states=5;states=5",
	} {
		for _, test := range []struct {
			was, now, says string
			want           spec.Verdict
		}{{hard, weak, "WEAKER TEST", undecided}, {weak, hard, "HARDER TEST", green}, {weak, weak, "", green}} {
			now := tested(t, test.now)
			b := baseline(t, updatedText(t, new(reports.Baseline), tested(t, test.was)))
			assert.Equal(t, test.want, b.Compare(now).Verdict(), test)
			assert.Equal(t, test.says, titles(t, b.Compare(now)), test)
			assert.Empty(t, changes(t, baseline(t, updatedText(t, b, now)).Compare(now)), test)
		}
	}
}

func TestConditionsWithNoOrderMustStayAsTheyAre(t *testing.T) {
	for _, pair := range [][2]string{
		{"corpus=ab", ""}, {"corpus=ab", "corpus=cd"}, {"steps=ab", "steps=cd"}, {"seed=1", "seed=2"}, {"profile=posix", "profile=hostile"},
		{"goroutines=true", ""}, {"a_claim_of_tomorrow=true", ""}, {"max_line=16:cut", "max_line=16:skip"}, {"states=5;states=0", "states=0;states=5"},
	} {
		for _, from := range []int{0, 1} {
			c := baseline(t, updatedText(t, new(reports.Baseline), tested(t, pair[from]))).Compare(tested(t, pair[1-from]))
			assert.Equal(t, undecided, c.Verdict(), pair)
			assert.Contains(t, changes(t, c), "add --update")
		}
	}
	c := baseline(t, updatedText(t, new(reports.Baseline), tested(t, "states=5"))).Compare(tested(t, "old states 5"))
	assert.Equal(t, undecided, c.Verdict())
}

func TestAFormat1BaselineHoldsARunToItsSearches(t *testing.T) {
	const one, two = "search s --states 300 --profile posix\n", "search s --states 0 --profile posix\nsearch s --states 300 --profile posix\ns case1 pass\n"
	for _, test := range []struct {
		lines, now string
		want       spec.Verdict
	}{
		{one, "states=300 profile=posix seed=2", green},
		{one, "states=301 profile=posix", green},
		{one, "states=300", green},
		{one, "old seed 1, profile posix, states 300", green},
		{"", "states=0", green},
		{one, "states=299 profile=posix", undecided},
		{one, "states=900 profile=hostile", undecided},
		{one, "states=300 profile=posix goroutines=true", undecided},
		{one, "old seed 1, profile posix, states 299", undecided},
		{one, "old ", undecided},
		{two, "states=0 profile=posix;states=300 profile=posix", green},
		{two, "states=300 profile=posix;states=300 profile=posix", green},
		{two, "states=0 profile=posix;states=0 profile=posix", undecided},
	} {
		c := baseline(t, "format 1\ns case0 pass\n"+test.lines).Compare(tested(t, test.now))
		assert.Equal(t, test.want, c.Verdict(), test)
		assert.Equal(t, !strings.HasPrefix(test.now, "old"), strings.Contains(changes(t, c), "PARTIAL BASELINE"), test)
	}
}

func TestAnUpdateSaysEachConditionOnceAndKeepsCommentsAndFreeValues(t *testing.T) {
	const before = `format 1
with s * seed=* # A new one each night.
# Quick, for now.
search s --states 0 --profile posix
with size pass
`
	now := tested(t, `seed=7 states=5 steps=ab sink_field=a#b;seed=8 states=0 steps=cd sink_field=a#b`)
	after := updatedText(t, baseline(t, before), now)
	assert.Equal(t, `format 2
# Quick, for now.
with * case0 steps=ab
with * case1 steps=cd
with s * seed=* # A new one each night.
with s * "sink_field=a#b"
with s * world=sim
with s case0 states=5
with s case1 states=0
s case0 pass
s case1 pass
`, after)
	assert.Empty(t, changes(t, baseline(t, after).Compare(now)))
	assert.False(t, baseline(t, after).Compare(now).Outdated())
}
