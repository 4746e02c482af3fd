package script

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// Digest stands for all that bears on how the script is played: its settings, its steps
// and its saved choices, but not its name, comments or layout.
func (s *Script) Digest() string {
	sum := sha256.New()
	for line := range strings.Lines(s.unpinned) {
		words, _ := split(line) // The parser has split it before.
		for _, w := range words {
			fmt.Fprintf(sum, "%s=%q ", w.name, w.Text)
		}
		if len(words) > 0 {
			fmt.Fprintln(sum)
		}
	}
	for _, c := range s.Choices {
		fmt.Fprintf(sum, "%q %d %d\n", c.Label, c.Nth, c.Value)
	}
	fmt.Fprintf(sum, "%q %t\n", s.Bodies, s.DropsSteps)
	return fmt.Sprintf("%.6x", sum.Sum(nil))
}
