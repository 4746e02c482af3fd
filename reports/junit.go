package reports

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	// Jenkins's schema allows this count on a suite, and not on the root.
	Skipped int         `xml:"skipped,attr"`
	Cases   []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// junit gives a suite for each subject. Only a pass counts as passed, and what the
// results lack is an error, so a pipeline that reads nothing else is not misled.
func junit(document spec.Results, s summary) []byte {
	var cases []junitCase
	for _, r := range casesAndFigures(document) {
		cases = append(cases, newJUnitCase(r.Subject, r.Scenario, r.Verdict, cmp.Or(clipped(r.Reason), note(r)), explanationWithReplay(r)))
	}
	for _, p := range document.Parts {
		switch c := p.Campaign; {
		case c == nil || c.Conclusive <= 0:
		case c.Failures > 0:
			why := plural(c.Failures, "generated scenario") + " failed"
			cases = append(cases, newJUnitCase(c.Subject, partTitle(p), spec.Fail, why, []string{why}))
		default:
			cases = append(cases, junitCase{Class: clipped(c.Subject), Name: clipped(partTitle(p))})
		}
	}
	for i, gap := range s.gaps {
		cases = append(cases, newJUnitCase("shipwreck", fmt.Sprint("incomplete/", i+1), spec.Inconclusive, gap, []string{gap}))
	}
	all := junitSuites{junitCounts: newJUnitSuite("shipwreck", cases).junitCounts}
	for _, own := range groupBy(cases, func(c junitCase) string { return c.Class }) {
		all.Suites = append(all.Suites, newJUnitSuite(own[0].Class, own))
	}
	data, _ := xml.MarshalIndent(all, "", "  ") // It holds only strings and numbers.
	return slices.Concat([]byte(xml.Header), data, []byte("\n"))
}

func newJUnitSuite(name string, cases []junitCase) junitSuite {
	suite := junitSuite{junitCounts: junitCounts{Name: name, Tests: len(cases)}, Cases: cases}
	for _, c := range cases {
		switch {
		case c.Failure != nil:
			suite.Failures++
		case c.Error != nil:
			suite.Errors++
		case c.Skipped != nil:
			suite.Skipped++
		}
	}
	return suite
}

// newJUnitCase shows a verdict as one of JUnit's outcomes. why and lines are printable.
func newJUnitCase(subject, name string, verdict spec.Verdict, why string, lines []string) junitCase {
	c := junitCase{Class: clipped(subject), Name: clipped(name)}
	outcome := &junitOutcome{Message: verdict.String() + ": " + why, Text: strings.Join(lines, "\n")}
	switch verdict {
	case spec.Pass:
	case spec.Fail:
		c.Failure, outcome.Type = outcome, verdict.String()
	case spec.Limit, spec.Unsupported:
		c.Skipped = outcome
	default:
		c.Error, outcome.Type = outcome, verdict.String()
	}
	return c
}
