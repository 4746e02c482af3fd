package scenarios_test

import (
	"bytes"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// The test binary is also a shipper of one file over plain TCP: tcp-shipper LOOKS FILE ADDRESS.
// It sends again what a failed write held. LOOKS says whether it checks its connection first.
func init() {
	if len(os.Args) != 5 || os.Args[1] != "tcp-shipper" {
		return
	}
	var conn net.Conn
	ended := make(chan struct{})
	for sent := 0; ; time.Sleep(20 * time.Millisecond) {
		data, _ := os.ReadFile(os.Args[3])
		lines := data[sent : bytes.LastIndexByte(data, '\n')+1]
		select {
		case <-ended:
			conn, ended = nil, nil
		default:
		}
		if len(lines) == 0 {
			continue
		}
		if conn == nil {
			if conn, _ = net.Dial("tcp", os.Args[4]); conn == nil {
				continue
			}
			if ended = make(chan struct{}); os.Args[2] == "true" {
				go func(conn net.Conn, ended chan struct{}) { _, _ = io.Copy(io.Discard, conn); close(ended) }(conn, ended)
			}
		}
		if _, err := conn.Write(lines); err != nil {
			conn = nil
		} else {
			sent += len(lines)
		}
	}
}

func TestAWriteIntoADeadConnectionIsALossOnlyIfTheSenderCouldHaveLooked(t *testing.T) {
	t.Parallel()
	// The cases only wait, so they do not take turns as parallel tests would.
	var running sync.WaitGroup
	defer running.Wait()
	for _, c := range []struct {
		scenario string
		looks    bool
		// claimed and unclaimed say which losses there are.
		claimed, unclaimed bool
	}{
		{scenario: "port-closed", claimed: true},
		{scenario: "port-closed", looks: true},
		{scenario: "early-close", claimed: true},
		{scenario: "early-close", looks: true, unclaimed: true},
	} {
		test := func(t *testing.T) {
			t.Helper()
			text, err := os.ReadFile(filepath.Join("catalog", "sink", c.scenario+".scenario"))
			require.NoError(t, err)
			s, err := kinds.Parse(c.scenario, text)
			require.NoError(t, err)
			subj := &subject.Subject{
				Claims:  spec.Claims{Delivery: spec.AtLeastOnce, ScanInterval: 100 * time.Millisecond, RetryInterval: 100 * time.Millisecond},
				Program: &subject.Program{Sink: "tcp-lines", Command: []string{os.Args[0], "tcp-shipper", strconv.FormatBool(c.looks), "{{.Logs}}/app.log", "{{.SinkHost}}:{{.SinkPort}}"}},
			}
			run, err := program.Case{Script: s, Subject: subj, FailFast: true}.Play(t.Context())
			require.NoError(t, err)
			require.Nil(t, run.Invalid)
			assert.Empty(t, run.Missed)
			var claimed, unclaimed bool
			for _, v := range check.Delivery.Check(run.History, subj.Claims).Violations {
				if v.Clause == spec.NoLoss {
					claimed, unclaimed = claimed || len(v.Needs) == 0, unclaimed || len(v.Needs) > 0
				}
			}
			assert.Equal(t, [2]bool{c.claimed, c.unclaimed}, [2]bool{claimed, unclaimed})
		}
		running.Go(func() { t.Run(c.scenario+"/"+strconv.FormatBool(c.looks), test) })
	}
}
