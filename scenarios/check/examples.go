package check

import (
	"fmt"
	"strings"
)

// examples counts errors and keeps the first few, so that a failure fits one
// screen however much went wrong.
type examples struct {
	count int
	first []string
	// spans are there only if the history is traced.
	spans []Span
}

const examplesShown = 4

func (x *examples) add(describe func() string) {
	if x.count++; len(x.first) < examplesShown {
		x.first = append(x.first, describe())
	}
}

func (x *examples) String() string {
	text := strings.Join(x.first, ", ")
	if more := x.count - len(x.first); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
