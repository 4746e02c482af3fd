package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/driver"
)

func TestItKeepsRecordsAcrossAClose(t *testing.T) {
	dir, requests := t.TempDir(), "1 open\n2 append x6869 x\n3 close\n4 open\n5 read 0\n6 close\n"
	var answers strings.Builder
	require.NoError(t, driver.Serve(strings.NewReader(requests), &answers, func() (driver.Log, error) { return open(dir) }))
	assert.Equal(t, "shipwreck-log 1\n1 ok\n2 ok 0\n3 ok\n4 ok\n5 record 0 x6869\n5 record 1 x\n5 ok\n6 ok\n", answers.String())
}
