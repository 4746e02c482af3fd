package process

import (
	"bufio"
	"io"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTerminateReachesOrphansAndSparesHelpers(t *testing.T) {
	const idle = "echo ready; while :; do sleep 0.05 & wait; done"
	for name, test := range map[string]struct{ script, said string }{
		"a process started as the program ends": {
			script: `trap 'sleep 600 & exit' TERM; ` + idle,
		},
		"a helper that the program waits for": {
			script: `trap 'sleep 2 && echo flushed; exit' TERM; ` + idle, said: "flushed\n",
		},
		"the helper of a worker that outlives the first process": {
			script: `(trap 'sleep 2 && echo flushed; exit' TERM; ` + idle + `) & wait`, said: "flushed\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ready := make(chan struct{})
			var said []byte
			c, err := Start(Command{
				Path: "/bin/sh", Args: []string{"sh", "-c", test.script}, Env: os.Environ(), Dir: t.TempDir(),
			}, Options{Stderr: io.Discard, ReadStdout: func(output io.Reader) {
				lines := bufio.NewReader(output)
				_, _ = lines.ReadString('\n')
				close(ready)
				said, _ = io.ReadAll(lines)
			}})
			require.NoError(t, err)
			<-ready
			c.Terminate()
			select {
			case <-c.done:
			case <-time.After(time.Minute):
				t.Error("a process was never signalled to stop")
			}
			c.Close()
			assert.Equal(t, test.said, string(said))
		})
	}
}
