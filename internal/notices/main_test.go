package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAComponentNeedsALicenceAndBringsItsOtherNotices(t *testing.T) {
	root := t.TempDir()
	inner := filepath.Join(root, "inner")
	require.NoError(t, os.Mkdir(inner, 0o755))
	for name, text := range map[string]string{"NOTICE.txt": "a notice", "license.go": "code", "inner/LICENSE": "other terms"} {
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o644))
	}
	c := component{root, map[string]bool{root: true, inner: true}}
	_, err := c.notices("m v1")
	require.ErrorContains(t, err, "m v1 has no licence file")

	require.NoError(t, os.WriteFile(filepath.Join(root, "LICENSE.md"), []byte("terms\n"), 0o644))
	text, err := c.notices("m v1")
	require.NoError(t, err)
	assert.Equal(t, "\n======== m v1: LICENSE.md\n\nterms\n\n======== m v1: NOTICE.txt\n\na notice\n"+
		"\n======== m v1: inner/LICENSE\n\nother terms\n", text)
}
