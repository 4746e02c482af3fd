package suggest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyANearWordIsSuggested(t *testing.T) {
	for _, c := range []struct{ word, known, want string }{
		{"elasticsearch", "stdout beats", "use one of: beats, stdout"},
		{"hup", "put up", "use one of: put, up"},
		{"--count", "--out --jobs", "use one of: --jobs, --out"},
		{"rotation/move", "rotation/rename", "use one of: rotation/rename"},
		{"", "a b", "use one of: a, b"},
		{"stdot", "stdout beats", `did you mean "stdout"?`},
		{"EOI", "EIO EACCES", `did you mean "EIO"?`},
		{"-out", "--out --jobs", `did you mean "--out"?`},
		{"rename", "rotation/rename crash/kill", `did you mean "rotation/rename"?`},
		{"rotation", "rotation/* crash/*", `did you mean "rotation/*"?`},
		{"rotate/*", "rotation/* crash/*", `did you mean "rotation/*"?`},
	} {
		assert.EqualError(t, Unknown("word", c.word, strings.Fields(c.known)), fmt.Sprintf("unknown word %q; %s", c.word, c.want))
	}
}

func TestALongListIsGivenByFamily(t *testing.T) {
	known := []string{"alone", "io/read", "io/write"}
	for i := range mostListed {
		known = append(known, fmt.Sprint("crash/kill-", i))
	}
	require.ErrorContains(t, Unknown("scenario", "nonsense", known), "use one of: alone, crash/*, io/*")
	assert.ErrorContains(t, Unknown("scenario", "io/nonsense", known), "use one of: io/read, io/write")
}
