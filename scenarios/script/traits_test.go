package script_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/kinds"
)

func TestTraitsLeaveOutNamesNumbersAndOrder(t *testing.T) {
	for text, want := range map[string]string{
		"# A comment.\nwrite app.log 3\nstart\nwait\nkill":                  "",
		"max-line 16\nwrite old 3 size=40 # Long ones.\nrename old older":   "max-line rename size",
		`write app.log "a\x00b\n\n"`:                                        "empty-line nul",
		"write app.log 1\nfault EIO rename @state once\nsink down\nsink up": "down fault-rename sink",
	} {
		s, err := kinds.Parse("", []byte(text))
		require.NoError(t, err)
		assert.Equal(t, want, strings.Join(s.Traits(), " "), text)
	}
}
