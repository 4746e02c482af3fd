package process_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults/process"
)

func TestACommandStartsUnderItsLimitAndIsOtherwiseTheSame(t *testing.T) {
	var output bytes.Buffer
	p, err := process.Start(process.Command{
		Path: "/bin/sh", Args: []string{"named", "-c", `echo $0 $GIVEN $(ulimit -Sn) $(ulimit -Hn)`}, Env: []string{"GIVEN=kept"}, Descriptors: 40,
	}, process.Options{Stderr: &output})
	require.NoError(t, err)
	defer p.Close()
	<-p.Done()
	assert.Equal(t, "named kept 40 40\n", output.String())
}
