package program

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestExcerptKeepsBothEnds(t *testing.T) {
	var e excerpt
	for _, text := range []string{"first", strings.Repeat("x", 1<<20), strings.Repeat("y", 1<<20-9), "last"} {
		_, _ = e.Write([]byte(text))
	}
	assert.Regexp(t, `^firstx+\n\[2031616 bytes left out\]\ny+last$`, e.String())
}
