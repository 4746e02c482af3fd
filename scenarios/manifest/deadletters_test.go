package manifest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDeadLettersAreNamedWithinTheState(t *testing.T) {
	const head = "name: x\ncommand: [x]\nsink: stdout\nclaims:\n  dead_letters: "
	for text, want := range map[string]string{"./dead.log": "dead.log", "refused/": "refused", `"**/*.dlq"`: "**/*.dlq"} {
		s, err := Parse("m", []byte(head+text), nil)
		require.NoError(t, err)
		assert.Equal(t, want, s.Claims.DeadLetters)
	}
	for _, text := range []string{"true", `""`, "/var/dead.log", "../dead.log", `"{{.State}}/dead.log"`, `"dead["`} {
		_, err := Parse("m", []byte(head+text), nil)
		assert.ErrorContains(t, err, "is not a glob within the state directory", text)
	}
}
