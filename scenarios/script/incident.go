package script

import (
	"fmt"

	"github.com/shipwreck/shipwreck/faults"
)

// AsOrdered is when a crash falls that a step brings about at once.
const AsOrdered = "where the scenario says"

// ExplainCrash says what happened and, line by line, what did not survive it. The
// state is what a power loss left, and nil for a kill.
func ExplainCrash(when string, state *faults.State) []string {
	if state == nil {
		return []string{"the subject was killed " + when}
	}
	lost := state.Lost()
	if len(lost) == 0 {
		return []string{"power was lost " + when + ", and every change survived"}
	}
	const shown = 8
	lines := []string{"power was lost " + when + ", and this did not survive:"}
	for _, loss := range lost[:min(len(lost), shown)] {
		lines = append(lines, "  "+loss.String())
	}
	if len(lost) > shown {
		lines = append(lines, fmt.Sprintf("  and %d more changes", len(lost)-shown))
	}
	return lines
}
