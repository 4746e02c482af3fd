package reports_test

import (
	"fmt"
	"slices"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func noFiles(spec.Result) reports.Files { return reports.Files{} }

// grid has the scenarios f/00, f/01 and so on for the subjects long-named/subject-0 and up. The first
// scenario fails, and the second is only for the first subject.
func grid(subjects, scenarios int) spec.Results {
	document := whole()
	for i := range subjects * scenarios {
		subject, scenario, r := i/scenarios, i%scenarios, result("x pass")
		if scenario == 0 {
			r = result("x fail no-loss intact exactly-once")
		}
		r.Subject, r.Scenario = fmt.Sprint("long-named/subject-", subject), fmt.Sprintf("f/%02d", scenario)
		if scenario != 1 || subject == 0 {
			document.Results = append(document.Results, r)
		}
	}
	return document
}

// seen is the number of cells, the filters and the open case.
const seen = `[` + shownCells + `, $("#search").value, $("#clause").value, $("[value=pass]").checked, $("#evidence h2")?.textContent ?? "closed"].join(" ")`

func testHistory(page tab) {
	t := page.t
	page.open(archive(t, t.TempDir(), grid(3, 12), noFiles), "")
	var steps []string
	step := func() { steps = append(steps, page.eval(seen)) }
	step()
	page.set("#search", `value = "f/"`)
	page.set("#search", `value = "f/0"`)
	step()
	page.eval(`$$("#matrix button")[3].click()`)
	step()
	page.eval(`$$("#matrix button")[0].click()`)
	step()
	page.set("#clause", `value = "intact"`)
	step()
	page.set("[value=pass]", "checked = false")
	step()
	assert.Equal(t, []string{"34   true closed", "28 f/0  true closed", "28 f/0  true f/01", "28 f/0  true f/00", "3 f/0 intact true f/00", "3 f/0 intact false f/00"}, steps)

	shared := page.eval("location.hash")
	page.load("Page.reload", nil)
	assert.Equal(t, steps[5], page.eval(seen))
	for _, want := range slices.Backward(steps[:5]) {
		page.eval("history.back()")
		page.await(fmt.Sprintf("%s == %q", seen, want))
	}
	page.eval("history.forward()")
	page.await(fmt.Sprintf("%s == %q", seen, steps[1]))
	page.open(archive(t, t.TempDir(), grid(3, 12), noFiles), shared)
	assert.Equal(t, steps[5], page.eval(seen))
}

func testLinks(page tab) {
	t := page.t
	page.open(archive(t, t.TempDir(), grid(3, 40), noFiles), "#subject=long-named%2Fsubject-2&scenario=f%2F39")
	assert.Equal(t, "f/39 for long-named/subject-2", page.eval(`$("[aria-current]").title`))
	follow := func(fragment string) {
		page.eval(fmt.Sprintf(`$("h1").after(h("a", {href: %q}, "link")), $("h1 + a").click()`, fragment))
	}
	for fragment, want := range map[string]string{
		"#subject=other&scenario=f/00":                `It has no subject named "other".`,
		"#subject=long-named/subject-1&scenario=f/01": "no result for the two together",
	} {
		follow(fragment)
		assert.Contains(t, page.eval(`$("#evidence").textContent`), want)
	}
	page.press("Escape")
	assert.Equal(t, "A", page.eval(`document.activeElement.tagName`), "the focus returns to the link")

	cause := page.eval(`cells[0].causes = [causes.push("a missing sync")]`)
	page.eval("scrollTo(0, 0)")
	follow("#cause=" + cause)
	assert.Equal(t, "1,Cause: a missing sync ×,true", page.eval(`[`+shownCells+`, $("#cause").innerText, $("#matrix").getBoundingClientRect().bottom < innerHeight]`))
	assert.Contains(t, page.eval(`$("#matrix button").click(), $("#evidence").textContent`), "a missing sync")
	assert.Equal(t, "118,true", page.eval(`$("#cause").click(), [`+shownCells+`, $("#cause").hidden]`))
}

// focusIsSeen says that nothing covers the middle of what has the focus.
const focusIsSeen = `(box => document.activeElement.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2)))(document.activeElement.getBoundingClientRect())`

func testKeyboard(page tab) {
	t := page.t
	page.open(archive(t, t.TempDir(), grid(20, 40), noFiles), "")
	focused := func() string {
		return page.eval(`(document.activeElement.title || document.activeElement.id).replace("for long-named/subject-", "")`)
	}
	page.eval(`$("[value=fail]").focus()`)
	for _, move := range [][2]string{
		{"Tab", "f/00 0"}, {"ArrowLeft", "f/00 0"}, {"ArrowRight", "f/00 1"}, {"End", "f/00 19"},
		{"ArrowDown", "f/01 0"}, {"ArrowDown", "f/02 19"}, {"Home", "f/02 0"}, {"ArrowUp", "f/01 0"},
		{"Control+End", "f/39 19"}, {"Control+Home", "f/00 0"}, {"PageDown", ""}, {"PageUp", "f/00 0"},
		{"End", "f/00 19"}, {"Enter", "evidence"}, {"Escape", "f/00 19"},
	} {
		if page.press(move[0]); move[1] == "" {
			assert.Greater(t, focused(), "f/05", move[0])
		} else {
			assert.Equal(t, move[1], focused(), move[0])
		}
		assert.Equal(t, "true", page.eval(focusIsSeen), move[0])
	}
	page.press("Shift+Tab")
	assert.Equal(t, "fail", page.eval(`document.activeElement.value`), "the matrix is one stop")
	page.press("Tab")
	assert.Equal(t, "f/00 19", focused())

	page.resize(390)
	page.press("Enter")
	for range 3 {
		page.press("Shift+Tab")
		assert.Equal(t, "false", page.eval(`$("main").contains(document.activeElement)`), "the panel covers the page")
	}
	page.press("Escape")
	assert.Equal(t, "f/00 19", focused())
	assert.Equal(t, "true", page.eval(focusIsSeen))
}

func testLayout(page tab) {
	t := page.t
	const cues = `$$("#matrix").flatMap(m => [...m.parentElement.querySelectorAll(".cues:not([hidden]) button:enabled")]).map(b => b.textContent).join()`
	document := grid(8, 40)
	document.Results[1].Scenario = "f/a-scenario-with-as-long-a-name-as-any-in-the-catalogue"
	page.open(archive(t, t.TempDir(), document, noFiles), "")
	page.await(cues + ` == "↓ more scenarios"`)
	assert.Equal(t, "0", page.eval(`$("#matrix").scrollWidth - $("#matrix").clientWidth`), "eight subjects fit")

	document = grid(20, 3)
	for _, subject := range []string{"reference", "a second synced copy"} {
		document.Figures = append(document.Figures, spec.Figure{Benchmark: "ship/backlog", Subject: subject, Verdict: spec.Pass, Measures: []spec.Measure{
			{Name: "lines/s", Median: 22_005_761, Min: 21_000_000, Max: 23_000_000},
		}})
	}
	page.resize(390)
	page.open(archive(t, t.TempDir(), document, noFiles), "")
	page.await(`/^→ 1\d more subjects$/.test(` + cues + `)`)
	page.eval(`$("#matrix").scrollLeft = 1e4`)
	page.await(`/^← 1\d more subjects$/.test(` + cues + `)`)
	assert.Equal(t, "0,0", page.eval(`[$("html").scrollWidth - $("html").clientWidth, $("#subjects").scrollHeight - $("#subjects").clientHeight]`))
	assert.Empty(t, page.eval(`$$(".chart :is(th, td)").filter(c => c.scrollWidth > c.clientWidth).map(c => c.textContent)`), "no figure runs into the next")
	assert.Equal(t, "true", page.eval(`$(".track").clientWidth > 200`))
}

// oneLostAppend has 640 appends by 64 clients in turn. Client 5 then reads all but the record of client 37 in the middle.
func oneLostAppend() history.History {
	events, answer := history.History{{Kind: history.Started}}, history.Event{Kind: history.Returned, Client: 5}
	for i := range 640 {
		record := fmt.Appendf(nil, "record %d.", i)
		events = append(events,
			history.Event{Kind: history.AppendCalled, Client: i % 64, Records: [][]byte{record}},
			history.Event{Kind: history.Returned, Client: i % 64, Offset: uint64(i)})
		if i != 5*64+37 {
			answer.Records, answer.Offsets = append(answer.Records, record), append(answer.Offsets, uint64(i))
		}
	}
	return append(events, history.Event{Kind: history.ReadCalled, Client: 5}, answer)
}

func testClients(page tab) {
	t := page.t
	events := oneLostAppend()
	checked := check.Log.Check(events, spec.Claims{})
	_, wrong := checked.BadRecords()
	page.open(archive(t, t.TempDir(), whole("a fail no-loss linearizable"), func(r spec.Result) reports.Files {
		files := evidenceOf(r, events, wrong...)
		files.View = checked.View()
		return files
	}), "#subject=s&scenario=a")
	assert.Equal(t, `client 37 appends "record 357.",client 37 is done, at offset 357`, page.eval(`$$(".timeline .wrong code").map(c => c.textContent)`))
	assert.Equal(t, "client 5: read from offset 0, which gave 639 records from 0 to 639", page.eval(`$(".failing").textContent`))
	assert.Contains(t, page.eval(`$("#evidence").textContent`), "The state by then: 640 records appended, at offsets 0 to 639")

	view := page.frame()
	view.await(`$("#labels")`)
	assert.Equal(t, "client 5,client 37,others", view.eval(`$$("#labels text").map(label => label.textContent)`))
	assert.Equal(t, "true", view.eval(`(box => innerHeight > 300 && box.left > 0 && box.right < innerWidth && box.bottom < innerHeight)($(".failing").getBoundingClientRect())`))
	assert.Equal(t, "0", page.eval(`$("#evidence").scrollTop`), "the frame scrolls only itself")
	view.eval(`dispatchEvent(new KeyboardEvent("keydown", {key: "Escape"}))`)
	page.await(`$("#evidence").hidden`)
}
