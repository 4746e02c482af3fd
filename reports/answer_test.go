package reports_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// triggered makes each case a program's, with its scenario's family for its one trigger.
func triggered(document spec.Results) spec.Results {
	for i := range document.Results {
		r := &document.Results[i]
		family, _, _ := strings.Cut(r.Scenario, "/")
		r.World, r.Shipper, r.Triggers = spec.WorldProcess, true, []spec.Trigger{spec.Trigger(family)}
		for k := range r.Breaks {
			if r.Breaks[k].Suspects = []spec.Suspect{{Triggers: r.Triggers}}; !r.Breaks[k].Claimed {
				r.Breaks[k].Needs = []spec.Claim{spec.ClaimDelivery}
			}
		}
	}
	return document
}

func screenOf(t *testing.T, terminal reports.Terminal, document spec.Results) string {
	t.Helper()
	var screen strings.Builder
	terminal.Out = &screen
	require.NoError(t, terminal.Write(document.Results, document.Contrasts...))
	return screen.String()
}

func storedIn(t *testing.T, dir string) (document spec.Results) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(read(t, dir, "results.json")), &document))
	return document
}

func TestEveryReportLeadsWithTheCausesAndTheirCures(t *testing.T) {
	document := triggered(whole("idle/a pass", "kill/a limit ~exactly-once", "nuls/a fail intact", "outage/a limit ~no-loss", "regrowth/a limit ~no-loss", "outage/b limit ~no-loss"))
	document.Results[5].Breaks[0].Remedies = []spec.Remedy{{Name: "retry", Setting: "retries=-1", TestedOn: "s-defaults"}}
	assert.True(t, strings.HasPrefix(screenOf(t, reports.Terminal{}, document), `s loses data in 2 ways
  Loss
    limit  Loses lines when the sink is down (2 cases, such as outage/b); it does not claim at-least-once delivery
           cure: retries=-1 (tested in 1 of these cases, on s-defaults)
    limit  Loses lines when a log is truncated and grows back (regrowth/a); it does not claim at-least-once delivery; no setting is known to cure it
  Mangling
    fail   Mangles lines when a line holds NUL bytes (nuls/a); no setting is known to cure it
           usual fix in the code: pass a line with its length, so that a NUL does not end it
  Repeats
    limit  Repeats lines when it is killed (kill/a); it does not claim exactly-once delivery
`), screenOf(t, reports.Terminal{}, document))

	dir := archive(t, t.TempDir(), document, noFiles)
	for name, rest := range map[string]string{"report.html": `id="cases-title"`, "summary.md": "| Subject |"} {
		lead, _, found := strings.Cut(read(t, dir, name), rest)
		require.True(t, found, name)
		assert.Regexp(t, `(?is)data is lost in 2 ways; 1 case failed.*Loses lines when the sink is down.*at-least-once.*retries=-1.*grows back.*no setting is known to cure it.*Mangles lines.*usual fix in the code: pass a line with its length.*Repeats lines`, lead)
	}
	causes := storedIn(t, dir).Causes
	require.Len(t, causes, 4)
	assert.Equal(t, []string{"s", "no-loss", "Loses lines when the sink is down", "retries=-1", "outage/b", "outage/a"},
		append([]string{causes[0].Subject, string(causes[0].Effect), causes[0].Summary, causes[0].Remedy}, causes[0].Cases...))
}

func TestALossThatBrokeNoPromiseIsNotHeadedAsASuccess(t *testing.T) {
	for line, headline := range map[string]string{
		"b limit ~no-loss":      "Data is lost in 1 way, though no promise was broken",
		"b limit ~intact":       "Data is mangled in 1 way, though no promise was broken",
		"b limit ~exactly-once": "Nothing failed",
	} {
		dir := archive(t, t.TempDir(), whole("a pass", line), noFiles)
		assert.Contains(t, read(t, dir, "report.html"), headline+"</h1>")
		assert.Contains(t, read(t, dir, "summary.md"), "## shipwreck: "+strings.ToLower(headline)+"\n")
		assert.Equal(t, headline == "Nothing failed", strings.Contains(read(t, dir, "report.html"), "headline-icon pass"))
	}
}

func TestShardsGiveTheCausesOfTheWholeRun(t *testing.T) {
	lines := []string{"outage/a fail no-loss", "outage/b fail no-loss", "kill/a pass", "nuls/a fail intact"}
	first := archive(t, t.TempDir(), triggered(shard("plan", 0, 2, lines[0], lines[2])), noFiles)
	second := archive(t, t.TempDir(), triggered(shard("plan", 1, 2, lines[1], lines[3])), noFiles)
	merged := t.TempDir()
	_, err := load(t, second, first).Save(merged)
	require.NoError(t, err)
	want := storedIn(t, archive(t, t.TempDir(), triggered(whole(lines...)), noFiles)).Causes
	require.Len(t, want, 2)
	assert.Equal(t, want, storedIn(t, merged).Causes)
}

func TestALongRunListsItsCasesOnlyIfAsked(t *testing.T) {
	lines := []string{"idle/a inconclusive"}
	for i := range 40 {
		lines = append(lines, fmt.Sprintf("outage/%02d fail no-loss", i))
	}
	brief, verbose := screenOf(t, reports.Terminal{}, triggered(whole(lines...))), screenOf(t, reports.Terminal{Verbose: true}, triggered(whole(lines...)))
	assert.Contains(t, brief, "(40 cases, such as outage/00)")
	assert.Contains(t, brief, "INCONCLUSIVE idle/a")
	assert.NotContains(t, brief, "outage/39")
	assert.Contains(t, verbose, "FAIL outage/39")
}

func TestSavedResultsListTheirCasesOnlyIfAsked(t *testing.T) {
	saved, err := reports.Load(archive(t, t.TempDir(), triggered(whole("outage/a fail no-loss", "idle/a pass")), noFiles))
	require.NoError(t, err)
	for _, verbose := range []bool{false, true} {
		var screen strings.Builder
		require.NoError(t, reports.Terminal{Out: &screen, Verbose: verbose}.WriteSaved(saved))
		assert.Equal(t, verbose, strings.Contains(screen.String(), "FAIL outage/a"))
		assert.Equal(t, verbose, strings.Contains(screen.String(), "idle/a"))
	}
}

func TestAClaimThatPromisesLessIsNotCalledMissing(t *testing.T) {
	document := triggered(whole("kill/a limit ~atomic"))
	document.Results[0].Breaks[0].Needs = []spec.Claim{spec.ClaimPowerLoss, spec.ClaimSplitsBatches}
	assert.Contains(t, screenOf(t, reports.Terminal{}, document), "(kill/a); it declares splits_batches, and it does not claim power_loss")
}

func TestAdviceIsNotCalledACure(t *testing.T) {
	document := triggered(whole("outage/a fail no-loss", "idle/a pass"))
	document.Results[0].Breaks[0].Advice = []spec.Remedy{{Setting: "retries=-1", Trigger: spec.Outage, TestedOn: "d"}}
	assert.Contains(t, screenOf(t, reports.Terminal{}, document), "; no setting is known to cure it\n           try: retries=-1 (tested only in other scenarios, on d)\n")
}

func TestAReportSaysWhatDiffers(t *testing.T) {
	before := triggered(whole("outage/a fail no-loss", "outage/b limit ~no-loss", "outage/c fail no-loss", "outage/d fail no-loss", "nuls/a pass", "kill/a limit ~exactly-once"))
	after := triggered(whole("outage/a pass", "outage/b pass", "outage/c limit ~no-loss", "outage/d inconclusive", "nuls/a fail intact", "kill/a limit ~no-repeat"))
	const gone, added = "    Loses lines when the sink is down (2 cases, such as outage/a; both do in 1 more)\n", "    Mangles lines when a line holds NUL bytes (nuls/a)\n"
	var err error
	after.Contrasts, err = load(t, folders(t, before)...).Since(after)
	require.NoError(t, err)
	assert.Contains(t, screenOf(t, reports.Terminal{}, after), "s beside the earlier run, in the 5 scenarios that both were judged in\n  New\n"+added+"  Gone\n"+gone)
	dir := archive(t, t.TempDir(), after, noFiles)
	assert.Equal(t, after.Contrasts, load(t, dir).Contrasts)
	for _, name := range []string{"report.html", "summary.md"} {
		assert.Contains(t, strings.ReplaceAll(read(t, dir, name), "`", ""), strings.TrimSpace(gone))
	}

	for i := range after.Results {
		after.Results[i].Subject = "t"
	}
	both := spec.Results{Results: append(before.Results, after.Results...)}
	assert.Contains(t, screenOf(t, reports.Terminal{}, both), "s beside t, in the 5 scenarios that both were judged in\n  Where only s goes wrong\n"+gone+"  Where only t goes wrong\n"+added)
	_, err = load(t, folders(t, whole("other pass"))...).Since(after)
	assert.ErrorContains(t, err, "no scenario was judged for a subject of the same name in both runs")
}
