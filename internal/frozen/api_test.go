package frozen_test

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/internal/frozen"
)

func TestTheExportedAPIOnlyGrows(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the listing is that of Linux")
	}
	api := list(t, module+"...")
	assert.Empty(t, api.nameless, "users meet these hidden types, and no public package has a name for them")
	require.NoError(t, frozen.Hold("api.txt", api.lines))
}

func TestAPromiseCanBeAddedButNotWithdrawn(t *testing.T) {
	file := filepath.Join(t.TempDir(), "api.txt")
	require.NoError(t, os.WriteFile(file, []byte("a\r\nb\r\n"), 0o644))
	t.Setenv("SHIPWRECK_PROMISE", "")
	require.NoError(t, frozen.Hold(file, []string{"b", "a"}))
	require.ErrorContains(t, frozen.Hold(file, []string{"a", "b", "c"}), "SHIPWRECK_PROMISE=1:\nc")

	t.Setenv("SHIPWRECK_PROMISE", "1")
	require.NoError(t, frozen.Hold(file, []string{"a", "b", "c"}))
	require.ErrorContains(t, frozen.Hold(file, []string{"a", "b", "d"}), "beside them:\nc")
}
