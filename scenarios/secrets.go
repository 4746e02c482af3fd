package scenarios

import (
	"github.com/shipwreck/shipwreck/internal/secret"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// hideInCorpus comes before any run, so that a saved failure has the lines that were played.
func hideInCorpus(lines [][]byte, secrets *secret.Set) [][]byte {
	if secrets.IsEmpty() {
		return lines
	}
	hidden := make([][]byte, len(lines))
	for i, line := range lines {
		hidden[i] = []byte(secrets.Hide(string(line)))
	}
	return hidden
}

// hideInWords is for what a result has from elsewhere than a run's own text, such as the
// names of a program's files on the mount.
func hideInWords(r *spec.Result, secrets *secret.Set) {
	if secrets.IsEmpty() {
		return
	}
	r.Reason = secrets.Hide(r.Reason)
	for i := range r.Breaks {
		r.Breaks[i].Detail = secrets.Hide(r.Breaks[i].Detail)
	}
	for i := range r.Cause {
		r.Cause[i] = secrets.Hide(r.Cause[i])
	}
}
