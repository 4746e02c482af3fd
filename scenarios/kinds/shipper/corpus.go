package shipper

import (
	"fmt"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/script"
)

// followsTheCorpus reports whether the lines that the workload adds of its own accord, canaries and
// tests of liveness, start as the user's do. A configuration for multiline records would take
// any other for the continuation of the line before it.
func (w *workload) followsTheCorpus() bool {
	return len(w.Corpus) > 0 && !w.framed && w.Script.Setup.MaxLine == 0
}

// likeTheCorpus puts a line of the corpus before the text of such a line. It takes a short one,
// which is the least likely to meet a limit.
func (w *workload) likeTheCorpus(text string) string {
	const candidates = 16
	if !w.followsTheCorpus() {
		return text
	}
	start := slices.MinFunc(w.Corpus[:min(len(w.Corpus), candidates)], func(a, b []byte) int { return len(a) - len(b) })
	return fmt.Sprintf("%s %s", start, text)
}

// WritesOwnLines reports whether a script has lines that no corpus can stand in for.
func WritesOwnLines(s *script.Script) bool {
	return framed(s) || s.Setup.MaxLine > 0 ||
		slices.ContainsFunc([]*script.Option{script.Size, prefixOption, emojiOption, sameOption, sharedOption, linesOption, bomOption, holeOption}, s.Uses) ||
		slices.ContainsFunc(s.Steps, func(step script.Step) bool { return step.Literal || step.Number(firstOption) < 0 && step.Count > 1 })
}
