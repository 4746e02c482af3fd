package program

import (
	"bytes"
	"maps"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// hide takes the secrets out of all that the program had a hand in.
func (f *workDir) hide(run *verdict.Run) {
	s := f.Secrets
	if s.IsEmpty() {
		return
	}
	run.Process.Stderr = s.Hide(run.Process.Stderr)
	if run.Invalid != nil {
		run.Invalid.Text = s.Hide(run.Invalid.Text)
	}
	for _, texts := range [][]string{run.Process.Complaints, run.Process.OutsideMount} {
		for i := range texts {
			texts[i] = s.Hide(texts[i])
		}
	}
	// What the scenario itself wrote must stay, or a sound record would be taken for a mangled one.
	wasWritten := writtenIn(run.History)
	hideRecord := func(record []byte) []byte {
		if hidden := s.HideUnless(string(record), wasWritten); hidden != string(record) {
			return []byte(hidden)
		}
		return record
	}
	run.History = slices.Clone(run.History)
	for i := range run.History {
		switch e := &run.History[i]; e.Kind {
		case history.Delivered:
			e.Data, e.Name = hideRecord(e.Data), s.Hide(e.Name)
		case history.Returned:
			e.Records = slices.Clone(e.Records)
			for k, record := range e.Records {
				e.Records[k] = hideRecord(record)
			}
		case history.Held:
			e.Name = s.Hide(e.Name)
		case history.Reported, history.Failed:
			e.Text = s.Hide(e.Text)
		default:
		}
	}
}

// writtenIn tells whether a piece of text is among what the workload wrote.
func writtenIn(events history.History) func(piece string) bool {
	files, known := map[history.FileID][]byte{}, map[string]bool{}
	var records [][]byte
	for i := range events {
		if e := &events[i]; e.Kind == history.Wrote || e.Kind == history.Probed || e.Kind == history.Found || e.Kind == history.AppendCalled {
			// A line may have been written in parts.
			files[e.File], records = append(files[e.File], e.Data...), append(records, e.Records...)
		}
	}
	all := slices.AppendSeq(records, maps.Values(files))
	return func(piece string) bool {
		if _, asked := known[piece]; !asked {
			wanted := []byte(piece)
			known[piece] = slices.ContainsFunc(all, func(data []byte) bool { return bytes.Contains(data, wanted) })
		}
		return known[piece]
	}
}
