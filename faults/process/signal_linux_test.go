package process

import (
	"bufio"
	"io"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSignalMainLooksThroughAWrapper(t *testing.T) {
	const idle = "echo ready; while :; do sleep 0.05 & wait; done"
	for name, test := range map[string]struct{ script, said string }{
		"a leader that handles it":  {`trap 'echo leader; exit' HUP; (trap 'echo worker' HUP; ` + idle + `) & wait`, "leader\n"},
		"a wrapper":                 {`(trap 'echo worker; exit' HUP; ` + idle + `); sleep 600`, "worker\n"},
		"a script with no handlers": {`(echo ready; sleep 600); echo survived`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ready := make(chan struct{})
			var said []byte
			p, err := Start(shell(test.script), Options{ReadStdout: func(output io.Reader) {
				lines := bufio.NewReader(output)
				_, _ = lines.ReadString('\n')
				close(ready)
				said, _ = io.ReadAll(lines)
			}})
			require.NoError(t, err)
			<-ready
			assert.Eventually(t, p.SignalMain(syscall.SIGHUP), time.Minute, 10*time.Millisecond)
			p.Close()
			assert.Equal(t, test.said, string(said))
		})
	}
}
