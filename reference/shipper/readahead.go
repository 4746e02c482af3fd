package shipper

import (
	"bytes"
	"slices"

	"github.com/shipwreck/shipwreck/reference/feed"
)

// A readAhead is what a source gave a salvage beyond its last sound positions. It goes into
// the new log with the positions that follow it. To leave it for the next start would be a guess:
// files change meanwhile, and what a source makes of one can depend on when it first looks.
type readAhead struct {
	source  string
	batches []feed.Batch
	// notices has one element for each batch.
	notices []notice
}

// A notice is what a source had to say while it read one batch. Either field can be nil.
type notice struct {
	report func()
	err    error
}

// add keeps a copy of the batch.
func (r *readAhead) add(batch feed.Batch, noticed notice) {
	kept := feed.Batch{Runs: slices.Clone(batch.Runs), Marks: slices.Clone(batch.Marks)}
	bodies := make([]byte, 0, feed.Size(batch.Runs, 0))
	for i := range kept.Runs {
		run := &kept.Runs[i]
		run.Headers, run.Records = slices.Clone(run.Headers), slices.Clone(run.Records)
		for j, record := range run.Records {
			bodies = append(bodies, record.Body...)
			run.Records[j].Body = bodies[len(bodies)-len(record.Body):]
		}
	}
	for i, mark := range kept.Marks {
		kept.Marks[i].Value = bytes.Clone(mark.Value)
	}
	r.batches, r.notices = append(r.batches, kept), append(r.notices, noticed)
}

// trim drops the batches after the last record. Nothing rests on them, and the
// next start is the one to report what the source finds there, such as a file that is gone.
func (r *readAhead) trim() {
	for len(r.batches) > 0 && len(r.batches[len(r.batches)-1].Runs) == 0 {
		r.batches = r.batches[:len(r.batches)-1]
	}
	r.notices = r.notices[:len(r.batches)]
}

// dropMarks is for a source that goes back to earlier positions, from which these do not follow.
func (r *readAhead) dropMarks() {
	for i := range r.batches {
		r.batches[i].Marks = nil
	}
}
