package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/internal/slow"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// The test binary is also a shipper that joins CRI fragments with no limit: fake-joiner GLOB.
func init() {
	if len(os.Args) != 3 || os.Args[1] != "fake-joiner" {
		return
	}
	for followed := map[string]bool{}; ; time.Sleep(20 * time.Millisecond) {
		names, _ := filepath.Glob(os.Args[2])
		for _, name := range names {
			if !followed[name] {
				followed[name] = true
				go joinFragments(name)
			}
		}
	}
}

func joinFragments(name string) {
	file, _ := os.Open(name)
	var line, message []byte
	for in := bufio.NewReader(file); ; {
		more, err := in.ReadBytes('\n')
		if line = append(line, more...); err != nil {
			time.Sleep(20 * time.Millisecond)
			continue
		}
		words := bytes.SplitN(line, []byte(" "), 4)
		switch {
		case len(words) < 4 || string(words[1]) != "stdout":
			_, _ = os.Stdout.Write(line)
		case string(words[2]) == "P":
			message = append(message, bytes.TrimSuffix(words[3], []byte("\n"))...)
		default:
			_, _ = os.Stdout.Write(append(message, words[3]...))
			message = nil
		}
		line = line[:0]
	}
}

func TestJoiningFragmentsWithNoLimitFails(t *testing.T) {
	slow.Test(t)
	if runtime.GOOS != "linux" || testing.Short() {
		t.Skip("it measures a real program's memory, on Linux")
	}
	t.Parallel()
	manifest, out := filepath.Join(t.TempDir(), "joiner.yaml"), t.TempDir()
	require.NoError(t, os.WriteFile(manifest, []byte(`name: joiner
command: ["{{.Shipwreck}}", fake-joiner, "{{.Glob}}"]
sink: stdout
features: [cri]
claims: {scan_interval: 200ms, max_memory: 80MiB}
`), 0o644))
	output, _ := exec.CommandContext(t.Context(), "shipwreck", "run", "--subject", manifest, "--out", out, "--states", "0",
		"--scenario", "framing/cri-message-of-4000-fragments").CombinedOutput()
	data, err := os.ReadFile(filepath.Join(out, "results.json"))
	require.NoError(t, err, "%s", output)
	var saved spec.Results
	require.NoError(t, json.Unmarshal(data, &saved))
	require.Len(t, saved.Results, 1)
	assert.Equal(t, spec.Fail, saved.Results[0].Verdict, "%s", output)
	assert.Contains(t, saved.Results[0].Broken, spec.Live, "%s", output)
}
