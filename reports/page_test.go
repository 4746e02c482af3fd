package reports_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// hostileView is porcupine's page with markup in its data, and a script of somebody else's.
func hostileView(t *testing.T) []byte {
	t.Helper()
	model := porcupine.Model{
		Init: func() any { return 0 }, Step: func(state, input, _ any) (bool, any) { return input == 0, state },
		DescribeOperation: func(_, _ any) string { return hostile }, DescribeState: func(any) string { return hostile },
	}
	_, info := porcupine.CheckOperationsVerbose(model, []porcupine.Operation{{Input: 0, Call: 1, Return: 2}, {Input: 1, Call: 3, Return: 4}}, 0)
	var page bytes.Buffer
	require.NoError(t, porcupine.Visualize(model, info, &page))
	return append(page.Bytes(), "<script>window.owned=1</script>"...)
}

// manyResults has 20 subjects and 100 scenarios in 5 families. Every fiftieth case fails.
func manyResults() spec.Results {
	document := whole()
	for i := range 2000 {
		r := result("x pass")
		if i%50 == 7 {
			r = result("x fail no-loss")
			r.About = "The log is rotated."
		} else if i%100 == 8 {
			r = result("x limit ~intact")
		}
		r.Subject, r.Scenario = fmt.Sprint("subject-", i/100), fmt.Sprintf("family%d/case-%d", i%5, i%100)
		document.Results = append(document.Results, r)
	}
	return document
}

func TestThePageInChromium(t *testing.T) {
	chromium := startBrowser(t)
	chromium.run("filters and evidence", testFiltersAndEvidence)
	chromium.run("text stays text", testTextStaysText)
	chromium.run("history", testHistory)
	chromium.run("links", testLinks)
	chromium.run("keyboard", testKeyboard)
	chromium.run("layout", testLayout)
	chromium.run("clients", testClients)
}

const shownCells = `$$("#matrix button").length`

// set changes a filter, and gives the number of cells that are then shown.
func (t tab) set(selector, assignment string) string {
	return t.eval(fmt.Sprintf(`$(%q).%s, $(%[1]q).dispatchEvent(new Event("input", {bubbles: true})), %[3]s`, selector, assignment, shownCells))
}

func testFiltersAndEvidence(page tab) {
	t := page.t
	page.open(archive(t, t.TempDir(), manyResults(), evidenceWith("tab\there ")), "")
	assert.Equal(t, "✗ 20 of 20 subjects lose data; 40 cases failed", page.eval(`$("h1").textContent`))
	assert.Equal(t, "2000,5,21", page.eval(`[`+shownCells+`, $$("#matrix tbody").length, $$("#matrix thead th").length]`))
	assert.Equal(t, "✓ pass,✗ fail: lost,△ limit: mangled", page.eval(`[...new Set($$("#matrix button").map(b => b.textContent))]`), "verdicts read without colour")
	assert.Equal(t, "true", page.eval(`$$("*").length < 3 * 2000`), "evidence adds no element until it is opened")
	t.Log("2,000 cells loaded in", page.eval(`Math.round(performance.getEntriesByType("navigation")[0].domComplete)`), "ms")

	assert.Equal(t, "Whatever happened,Records were mangled (intact),Records were lost (no-loss)", page.eval(`$$("#clause option").map(o => o.text)`))
	assert.Equal(t, "60", page.set("#problems", "checked = true"))
	assert.Equal(t, "40", page.set("#clause", `value = "no-loss"`))
	assert.Equal(t, "20", page.set("#search", `value = "CASE-57"`))
	assert.Equal(t, "1", page.set("#only", `value = "subject-3"`))
	assert.Equal(t, "0", page.set("[value=fail]", "checked = false"))
	assert.Equal(t, "1", page.set("[value=fail]", "checked = true"))
	assert.Equal(t, "0", page.set("#family", `value = "family1"`))
	assert.Equal(t, "1", page.set("#family", `value = "family2"`))

	evidence := page.eval(`$("#matrix button").click(), $("#evidence").textContent`)
	for _, want := range []string{
		spec.NoLoss.Meaning(), "what went wrong", `tab\there␣`, "is now app.log.1, out of the glob", "subject died",
		"shipwreck replay failures/subject-3/family2/case-57.scenario", "Configuration", "Standard error",
		"Records were lost", "1 line arrived only in part", "no crashes were added to this case",
	} {
		assert.Contains(t, evidence, want)
	}
	assert.Equal(t, "The log is rotated.", page.eval(`$("#evidence header + *").textContent`))
	assert.Equal(t, "state,write,rotate,crash,deliver", page.eval(`$$(".lanes path").map(p => p.classList)`))

	for scheme, paper := range map[string]string{"light": "rgb(255, 255, 255)", "dark": "rgb(20, 23, 28)"} {
		page.call(page.session, "Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}})
		assert.Equal(t, paper, page.eval(`getComputedStyle(document.body).backgroundColor`))
	}
}

func testTextStaysText(page tab) {
	t := page.t
	page.open(archive(t, t.TempDir(), hostileResults(), func(r spec.Result) reports.Files {
		files := evidenceWith(hostile)(r)
		files.View = hostileView(t)
		return files
	}), "")
	assert.Equal(t, "50%", page.eval(`$$(".bar").map(bar => bar.style.width)`), "an unverified figure has no bar")
	text := page.eval(`$("#matrix button").click(), $("main").textContent + $("#evidence").textContent`)
	assertOnlyText(t, text)
	assert.Contains(t, text, `</script><img src=x onerror="window.owned=1"><!--]]>&amp;`)
	assert.Contains(t, text, `\x1b[2J\r\x00\xff\u009b\u202e`)
	assert.Equal(t, "true", page.eval(`$$("a").every(a => a.getAttribute("href")[0] == "#" || a.href.startsWith(new URL("failures/", location).href))`))
	view := page.frame()
	view.await(`$(".history-rect")`)
	assert.Equal(t, "true", view.eval(`$(".history-rect").getBBox().width > 200`), "a call's box is as wide as its text")
	view.eval(`$$(".target-rect").forEach(box => box.dispatchEvent(new MouseEvent("mousemove")))`)
	assert.Contains(t, view.eval(`$(".tooltip").textContent`), "onerror")
	for _, each := range []tab{page, view} {
		assert.Equal(t, "0,false", each.eval(`[$$("img").length, "owned" in window]`))
	}
	page.eval(`location.hash = new URLSearchParams(["subject", "scenario", "cause", "family"].map(name => [name, "<img src=x>"]))`)
	page.await(`$("#evidence").textContent.includes("no such case")`)
	assert.Equal(t, "0", page.eval(`$$("img").length`), "an address is text too")
}

func TestALongHistoryIsAbridgedAroundItsCrash(t *testing.T) {
	var events history.History
	for i := range 2000 {
		events = append(events, history.Event{Kind: history.Wrote, Name: "app.log"}, history.Event{Kind: history.Delivered})
		if i == 1000 {
			events = append(events, history.Event{Kind: history.PowerLost})
		}
	}
	dir := archive(t, t.TempDir(), whole("a fail live"), func(r spec.Result) reports.Files {
		files := evidenceWith("text")(r)
		files.Evidence[spec.HistoryFile], files.Evidence[spec.StderrFile] = events.Saved(1<<20), []byte("first\n"+strings.Repeat("noise\n", 1e5)+"last")
		return files
	})
	page := read(t, dir, "report.html")
	assert.Less(t, len(page), 100_000)
	assert.Regexp(t, `events left out.*power lost.*events left out.*first\\n.*bytes are left out here.*\\nlast`, page)
}

func BenchmarkReportOf2000Cases(b *testing.B) {
	dir := archive(b, b.TempDir(), manyResults(), evidenceWith("text"))
	for b.Loop() {
		_, err := load(b, dir).Save(dir)
		require.NoError(b, err)
	}
}
