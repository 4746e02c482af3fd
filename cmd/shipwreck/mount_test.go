package main

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults/mount"
)

func TestMountCommand(t *testing.T) {
	if err := mount.Available(); err != nil {
		require.Empty(t, os.Getenv("SHIPWRECK_NO_SKIP"), "cannot skip: %v", err)
		t.Skip(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/mount",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status},
	})
}
