package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func TestEveryPeerGivesBackWhatItStored(t *testing.T) {
	var tables strings.Builder
	out := t.TempDir()
	err := run(t.Context(), []string{"-dir", t.TempDir(), "-scale", "0.01", "-repeats", "1", "-out", out}, &tables)
	require.NoError(t, err, tables.String())

	saved, err := os.ReadFile(filepath.Join(out, "results.json"))
	require.NoError(t, err)
	var results spec.Results
	require.NoError(t, json.Unmarshal(saved, &results))
	figures := map[string]int{}
	for _, f := range results.Figures {
		assert.NotEmpty(t, f.Measures)
		figures[f.Subject]++
	}
	assert.Equal(t, map[string]int{
		"reference": 7, "pebble": 7, "etcd": 7, "tidwall/wal": 7, "raft-wal": 7, "pebble, grouped": 4, "bare file": 6, "bare file, grouped": 1,
	}, figures)
	assert.Contains(t, tables.String(), "| log/append-64")
}

func TestBadFlagsAreRefused(t *testing.T) {
	for want, args := range map[string][]string{
		"no benchmark matches": {"-workload", "nothing"},
		"-workload: ":          {"-workload", "("},
		"-scale must be":       {"-scale", "NaN"},
		"measure nothing":      {"-repeats", "0"},
		"is not a flag":        {"log/bulk"},
		"no such file":         {"-dir", filepath.Join(t.TempDir(), "absent")},
	} {
		assert.ErrorContains(t, run(t.Context(), args, &strings.Builder{}), want)
	}
}
