package reports

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"net/url"
	"slices"
	"sync"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

var (
	//go:embed page/page.html
	pageMarkup string
	//go:embed page/page.css
	pageStyle string
	//go:embed page/answer.html
	answerMarkup string
	//go:embed page/answer.css
	answerStyle string
	//go:embed page/*.js
	scriptFiles embed.FS
)

// pageScript joins the scripts, so that the policy names one. The last starts the page.
var pageScript = sync.OnceValue(func() string {
	var script []byte
	for _, name := range []string{"elements", "scrolling", "matrix", "keyboard", "timeline", "evidence", "filters", "address"} {
		text, _ := scriptFiles.ReadFile("page/" + name + ".js") // It is embedded.
		script = append(script, text...)
	}
	return string(script)
})

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"text": clipped, "grouped": grouped, "amount": amount, "glyph": func(v spec.Verdict) string { return glyphs[v] },
		"plural": plural, "caseLink": caseLink, "causeLink": causeLink,
		"meaning": func(v spec.Verdict) string { return verdictMeanings[v] },
	}).Parse(pageMarkup + answerMarkup))
})

// Each verdict has a shape as well as a word, so that none needs its colour.
var glyphs = map[spec.Verdict]string{spec.Pass: "✓", spec.Fail: "✗", spec.Limit: "△", spec.Inconclusive: "?", spec.Unsupported: "–"}

// pageData is what the template shows. The matrix and the evidence are drawn by the
// script, from JSON, and only ever as text nodes.
type pageData struct {
	Verdict         spec.Verdict
	Headline        string
	Answer          answer
	Gaps, Totals    []string
	Runs            []string
	CrashStates     string
	MissedTargets   []ratio
	Verdicts        []spec.Verdict
	All             verdictCounts
	Subjects        []subjectRow
	Problems        []spec.Result
	Machine         *spec.Machine
	Benchmarks      []benchmark
	Policy          string
	Style           template.CSS
	Script          template.JS
	Matrix, Details template.JS
}

type subjectRow struct {
	Name, Version string
	verdictCounts
}

// matrix is the JSON that the script reads first.
type matrix struct {
	Cells    []cell                      `json:"cells"`
	Glyphs   map[spec.Verdict]string     `json:"glyphs"`
	Meanings map[spec.Verdict]string     `json:"meanings"`
	Clauses  map[spec.Clause]clauseWords `json:"clauses"`
	// Causes are printable texts. A cell and a link name one by its place here, counted from 1.
	Causes []string `json:"causes,omitempty"`
	// Porcupine is the page of its view, before and after the data.
	Porcupine []string `json:"porcupine,omitempty"`
}

// A cell is a result in printable words.
type cell struct {
	Subject    string          `json:"subject"`
	Scenario   string          `json:"scenario"`
	Verdict    spec.Verdict    `json:"verdict"`
	About      string          `json:"about,omitempty"`
	Broken     []string        `json:"broken,omitempty"`
	Reason     string          `json:"reason,omitempty"`
	Violations []cellViolation `json:"violations,omitempty"`
	Cause      []string        `json:"cause,omitempty"`
	Counts     *spec.Counts    `json:"counts,omitempty"`
	Properties [][2]string     `json:"properties,omitempty"`
	// Causes are places in the matrix's own, counted from 1.
	Causes []int `json:"causes,omitempty"`
	// Details is a line of the page's second JSON, counted from 1.
	Details int `json:"details,omitempty"`
}

type cellViolation struct {
	Clause  string `json:"clause"`
	Claimed bool   `json:"claimed"`
	Detail  string `json:"detail"`
	Runs    string `json:"runs,omitempty"`
	Cited   string `json:"cited,omitempty"`
	Needs   string `json:"needs,omitempty"`
}

func page(document spec.Results, s summary, from folder) ([]byte, error) {
	data := pageData{
		Verdict: s.tone(), Headline: s.headline(), Answer: s.answer, Gaps: s.gaps, Totals: otherTotals(document, plain), Verdicts: verdicts,
		All: countVerdicts(document.Results), Problems: problems(document.Results, spec.Fail, spec.Inconclusive, spec.Limit),
		Machine: document.Machine, Benchmarks: benchmarks(document), Style: template.CSS(pageStyle + answerStyle), Script: template.JS(pageScript()),
	}
	data.CrashStates = crashStatesText(data.All.CrashStates, "these cases")
	for _, b := range data.Benchmarks {
		data.MissedTargets = append(data.MissedTargets, slices.DeleteFunc(slices.Clone(b.Targets), ratio.Met)...)
	}
	for _, p := range document.Parts {
		data.Runs = append(data.Runs, partTitle(p)+", by shipwreck "+p.Shipwreck)
	}
	for _, own := range bySubject(document.Results) {
		versioned := own[max(0, slices.IndexFunc(own, func(r spec.Result) bool { return r.Version != "" }))]
		data.Subjects = append(data.Subjects, subjectRow{versioned.Subject, versioned.Version, countVerdicts(own)})
	}
	m := matrix{Cells: make([]cell, len(document.Results)), Glyphs: glyphs, Meanings: verdictMeanings, Clauses: wordsOfClauses()}
	lines, numbers, drawn := encodeDetails(document.Results, from)
	causes := map[caseName][]int{}
	for i, c := range document.Causes {
		m.Causes = append(m.Causes, causeText(c))
		for _, scenario := range c.Cases {
			causes[caseName{c.Subject, scenario}] = append(causes[caseName{c.Subject, scenario}], i+1)
		}
	}
	for i, r := range document.Results {
		m.Cells[i] = cellOf(r)
		m.Cells[i].Details, m.Cells[i].Causes = numbers[i], causes[nameOf(r)]
	}
	scripts := scriptSource(pageScript())
	if drawn {
		frame := porcupineFrame()
		m.Porcupine, scripts = []string{frame.before, frame.after}, scripts+" "+scriptSource(frame.script)
	}
	// Should markup ever get in, it could neither run nor fetch anything.
	data.Policy = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'; script-src " + scripts
	// The encoder escapes < and >, so no text can end the element that holds it.
	cells, err := json.Marshal(m)
	data.Matrix, data.Details = template.JS(cells), template.JS(lines)
	var out bytes.Buffer
	if err == nil {
		err = pageTemplate().Execute(&out, data)
	}
	if err != nil {
		return nil, fmt.Errorf("making report.html: %w", err)
	}
	return out.Bytes(), nil
}

func causeText(c spec.Cause) string {
	if c.Remedy != "" {
		return clipped(c.Summary + ". Cure: " + c.Remedy)
	}
	return clipped(c.Summary)
}

// caseLink is the address, within the page, that opens a case. It takes the names as a result has them.
func caseLink(subject, scenario string) string {
	return "#subject=" + url.QueryEscape(clipped(subject)) + "&scenario=" + url.QueryEscape(clipped(scenario))
}

// causeLink is the address, within the page, that shows only the cases of cause n, counted from 1.
func causeLink(n int) string { return fmt.Sprint("#cause=", n) }

func scriptSource(script string) string {
	sum := sha256.Sum256([]byte(script))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func cellOf(r spec.Result) cell {
	c := cell{Subject: clipped(r.Subject), Scenario: clipped(r.Scenario), Verdict: r.Verdict, About: clipped(r.About), Reason: clipped(r.Reason)}
	c.Broken, c.Cause = printable(r.Broken), printable(r.Cause)
	for _, v := range r.Breaks {
		shown := cellViolation{Clause: clipped(string(v.Clause)), Claimed: v.Claimed, Detail: clipped(v.Detail)}
		if r.Runs > 1 {
			shown.Runs = fmt.Sprintf("in %d of %d runs", v.Runs, r.Runs)
		}
		if cited := v.Disclaimed; cited != nil {
			shown.Cited = clipped(cited.Why + " <" + cited.Source + ">")
		} else if !v.Claimed {
			shown.Needs = needsText(v.Needs)
		}
		c.Violations = append(c.Violations, shown)
	}
	property := func(name, value string) {
		if value != "" {
			c.Properties = append(c.Properties, [2]string{name, clipped(value)})
		}
	}
	property("Version", r.Version)
	property("Ran", cmp.Or(worldTexts[r.World], r.World))
	if r.Profile != "" {
		property("Disk profile", r.Profile+" (the rules for what a power loss may undo)")
	}
	if hasHistory(r) {
		c.Counts = &r.Counts
		c.Counts.Excused = excusedMissing(r)
		property("Never arrived", excusedText(r))
	}
	if wasPlayed(r) {
		crashes := crashStatesText(r.CrashStates, "this case")
		if r.CrashStates > 0 {
			crashes += " (each is one way in which a kill or a power loss can leave the disk)"
		}
		property("Crashes", crashes)
		property("Coverage", r.Coverage)
		property("Random seed", fmt.Sprint(r.Seed))
	}
	if r.PeakMemory > 0 {
		property("Peak memory", grouped(int((r.PeakMemory+1<<20-1)>>20))+" MiB")
	}
	if r.AsWritten == spec.Pass && r.Verdict != spec.Pass {
		property("With no added crash", "it passes")
	}
	return c
}
