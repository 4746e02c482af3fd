package refcmd

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnExportReplacesOnlyPositions(t *testing.T) {
	const exported = `[{"inode":1,"pos":9,"file":"/a.log"}]`
	for before, replaced := range map[string]bool{"": true, "[]": true, `[{"inode":1,"pos":2,"file":"/a.log"}]`: true, "a log line\n": false, `[{"id":1}]`: false} {
		path := filepath.Join(t.TempDir(), "positions.json")
		require.NoError(t, os.WriteFile(path, []byte(before), 0o644))
		err := savePositions(path, []byte(exported))
		assert.Equal(t, replaced, err == nil, before)
		after, _ := os.ReadFile(path)
		assert.Equal(t, map[bool]string{true: exported, false: before}[replaced], string(after))
	}
}
