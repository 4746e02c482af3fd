package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/fuzz"
	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A campaignLog shows a campaign as it goes, and saves each finding at once, so
// that a campaign that is killed loses none.
type campaignLog struct {
	flags    *exploreFlags
	baseline *fuzz.Baseline
	out      *outDir
	subject  string
	began    time.Time
	status   *statusLine
	totals   fuzz.Totals
	err      error
}

func (l *campaignLog) summary() string {
	t := &l.totals
	text := fmt.Sprintf("%d scenarios (%d conclusive) and %d crash states in %s; %d failed, %d distinct",
		t.Scenarios, t.Conclusive, t.CrashStates, time.Since(l.began).Round(time.Second), t.Failures, len(t.Findings))
	if l.baseline != nil {
		text += fmt.Sprintf("; %d known failures", l.knownFailures())
	}
	return text
}

func (l *campaignLog) knownFailures() (sum int) {
	for _, n := range l.totals.Known {
		sum += n
	}
	return sum
}

// showKnown names the baseline's causes that were met, and then the others.
func (l *campaignLog) showKnown() {
	var met, unmet []string
	for _, k := range l.known() {
		if k.Failures > 0 {
			met = append(met, fmt.Sprintf("known, %d failed: %s", k.Failures, k.Signature))
		} else {
			unmet = append(unmet, "known, not met: "+k.Signature)
		}
	}
	for _, line := range slices.Concat(met, unmet) {
		fmt.Println(usertext.Printable(line))
	}
}

func (l *campaignLog) known() (records []knownRecord) {
	for i, n := range l.totals.Known {
		records = append(records, knownRecord{l.baseline.Causes[i].String(), n})
	}
	return records
}

func (l *campaignLog) progress(totals fuzz.Totals) {
	l.totals = totals
	l.status.show(l.summary)
}

func (l *campaignLog) found(f *fuzz.Finding) {
	l.totals.Findings = append(slices.Clip(l.totals.Findings), f)
	f.Cause = append(f.Cause, f.Notes()...)
	l.status.clear()
	l.out.keep(f.Outcome)
	l.err = cmp.Or(l.err, l.save(errUnfinished), l.out.terminal().WriteOne(f.Result))
	if l.flags.out == "" {
		fmt.Println()
		for line := range strings.Lines(string(f.Saved)) {
			fmt.Println(strings.TrimRight("    "+usertext.Printable(strings.TrimSpace(line)), " "))
		}
	}
	fmt.Println()
}

// campaignRecord is explore.json.
type campaignRecord struct {
	Format  int     `json:"format"`
	Subject string  `json:"subject"`
	Seed    uint64  `json:"seed"`
	Shard   string  `json:"shard"`
	Seconds float64 `json:"seconds"`
	// Campaign gives the counts. Its own subject is hidden by the one above.
	*spec.Campaign
	Findings []findingRecord `json:"findings"`
	Known    []knownRecord   `json:"known,omitempty"`
}

type knownRecord struct {
	Signature string `json:"signature"`
	Failures  int    `json:"failures"`
}

type findingRecord struct {
	Subject    string        `json:"subject"`
	Kind       fuzz.Kind     `json:"kind"`
	Clauses    []spec.Clause `json:"clauses"`
	Steps      int           `json:"steps"`
	FoundAfter float64       `json:"found_after_seconds"`
	File       string        `json:"file"`
	Signature  string        `json:"signature"`
	Shrunk     bool          `json:"shrunk"`
}

func (l *campaignLog) save(cutShort error) error {
	if l.flags.out == "" {
		return nil
	}
	t := &l.totals
	l.out.part.Campaign = &spec.Campaign{Subject: l.subject, Scenarios: t.Scenarios, Conclusive: t.Conclusive, CrashStates: t.CrashStates, Failures: t.Failures}
	if err := l.out.save(spec.Results{Results: l.out.kept}, cutShort); err != nil {
		return err
	}
	record := campaignRecord{
		Format: 1, Subject: l.subject, Seed: l.flags.seed, Shard: l.flags.shard, Seconds: time.Since(l.began).Seconds(),
		Campaign: l.out.part.Campaign, Findings: []findingRecord{}, Known: l.known(),
	}
	for _, f := range t.Findings {
		record.Findings = append(record.Findings, findingRecord{
			l.subject, f.Kind, f.Broken, f.Steps, f.After.Seconds(), filepath.Join(l.flags.out, f.Replay), f.Signature.String(), f.Shrunk,
		})
	}
	document, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return fmt.Errorf("encoding explore.json: %w", err)
	}
	return l.out.archive.SaveFile("explore.json", append(document, '\n'))
}
