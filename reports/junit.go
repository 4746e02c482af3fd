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
func junit(document spec.Results, s standing) ([]byte, error) {
	results := slices.Concat(document.Results, figureResults(document.Figures))
	for _, p := range document.Parts {
		if c := p.Campaign; c != nil && c.Conclusive > 0 {
			r := spec.Result{Subject: c.Subject, Scenario: describe(p), Verdict: spec.Pass}
			if c.Failures > 0 {
				r.Verdict, r.Reason = spec.Fail, plural(c.Failures, "generated scenario")+" failed"
			}
			results = append(results, r)
		}
	}
	for i, gap := range s.gaps {
		results = append(results, spec.Result{Subject: "shipwreck", Scenario: fmt.Sprint("incomplete/", i+1), Reason: gap})
	}
	all := junitSuites{junitCounts: junitCount("shipwreck", count(results))}
	for _, own := range bySubject(results) {
		t := count(own)
		suite := junitSuite{junitCounts: junitCount(own[0].Subject, t), Skipped: t.Of[spec.Limit] + t.Of[spec.Unsupported]}
		for _, r := range own {
			suite.Cases = append(suite.Cases, junitCaseOf(r))
		}
		all.Suites = append(all.Suites, suite)
	}
	data, err := xml.MarshalIndent(all, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("encoding junit.xml: %w", err)
	}
	return slices.Concat([]byte(xml.Header), data, []byte("\n")), nil
}

func junitCount(name string, t tally) junitCounts {
	return junitCounts{clipped(name), t.Cases, t.Of[spec.Fail], t.Of[spec.Inconclusive]}
}

func junitCaseOf(r spec.Result) junitCase {
	c := junitCase{Class: clipped(r.Subject), Name: clipped(r.Scenario)}
	outcome := &junitOutcome{Message: r.Verdict.String() + ": " + cmp.Or(clipped(r.Reason), note(r)), Text: strings.Join(story(r), "\n")}
	switch r.Verdict {
	case spec.Pass:
	case spec.Fail:
		c.Failure, outcome.Type = outcome, r.Verdict.String()
	case spec.Limit, spec.Unsupported:
		c.Skipped = outcome
	default:
		c.Error, outcome.Type = outcome, r.Verdict.String()
	}
	return c
}
