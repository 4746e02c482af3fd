package main

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func TestWithoutFUSEOnlyTheCasesThatNeedItAreUnsupported(t *testing.T) {
	t.Parallel()
	r := prepareCheckpointer(t, "careful", claimsAll, shipped, "--scenario", "crash/power-loss", "--scenario", "io/read-error")
	// A user has no fusermount3 here, and root may not mount from a user namespace of its own.
	r.cmd.Env = append(r.cmd.Env, "PATH="+t.TempDir())
	if os.Geteuid() == 0 {
		root := []syscall.SysProcIDMap{{Size: 1}}
		r.cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: root, GidMappings: root}
	}
	if err := r.cmd.Start(); err != nil && os.Getenv("SHIPWRECK_NO_SKIP") == "" {
		t.Skip("root cannot be kept from mounting:", err)
	} else {
		require.NoError(t, err)
	}
	results := r.finish(cli.ExitOK)
	require.Len(t, results, 3)
	for _, result := range results {
		if result.Scenario == "case" {
			assert.Equal(t, spec.Pass, result.Verdict)
		} else {
			assert.Equal(t, spec.Unsupported, result.Verdict)
			assert.Regexp(t, `which takes FUSE: .*(fusermount3|CAP_SYS_ADMIN|/dev/fuse)`, result.Reason)
		}
	}
}
