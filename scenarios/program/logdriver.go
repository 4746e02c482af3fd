package program

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/scenarios/driver"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// answerPatience is how long a driver may leave every call unanswered, besides the
// startup that it claims.
const answerPatience = 20 * time.Second

// A driverProcess is one process of a log's driver.
type driverProcess struct {
	world    *logWorld
	child    *process.Process
	client   *driver.Client
	requests *os.File
	output   *answerPipe
	stderr   excerpt
	// mayExit: it has answered close, or failed to open, and so may exit.
	mayExit bool

	ending  sync.Once
	killing atomic.Bool
	// ended is closed once it is gone, and all its answers have been heard.
	ended chan struct{}
	// missed is set by the first call that its end leaves unanswered.
	missed atomic.Bool
	// exitTold is set once a call has failed for its exit.
	exitTold atomic.Bool
}

func (w *logWorld) startDriver(l launch) (*driverProcess, error) {
	input, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	output, outputEnd, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, requests.Close())
	}
	d := &driverProcess{world: w, requests: requests, output: newAnswerPipe(output), ended: make(chan struct{})}
	d.client = driver.NewClient(requests, &w.answerLimit, answerPatience+w.Subject.Claims.Startup)
	d.child, err = w.supervisor.Start(l.Command, process.Options{Stdin: input, Stdout: outputEnd, Stderr: io.MultiWriter(&w.stderr, &d.stderr), Disk: w.machine})
	if err != nil {
		return nil, errors.Join(err, requests.Close(), output.Close(), outputEnd.Close())
	}
	go d.output.feed(d.client.Listen)
	go func() {
		// A driver that only closes its output has not ended, but hangs.
		<-d.child.Done()
		outputEnd.Close()
	}()
	return d, nil
}

func (d *driverProcess) reaped() bool { return closed(d.ended) }

// Alive outlasts the process until a call is left unanswered. The disk was frozen
// before the kill, so whatever the driver managed to say, it said with the power on,
// and an acknowledgement that was ahead of its sync must count.
func (d *driverProcess) Alive() bool { return !d.missed.Load() }

// end may be called by several clients at once, and returns to each when it is done.
func (d *driverProcess) end() {
	d.ending.Do(func() {
		w := d.world
		// The exit is read first, so that invalid has seen it too.
		_, exited := d.child.LeaderExit()
		w.run.Invalid = cmp.Or(w.run.Invalid, d.invalid())
		if exited && w.run.Invalid == nil && !d.mayExit && !d.exitTold.Load() {
			// It ended between calls, and the crash that follows must not cover that up.
			w.recorder.Record(history.Event{Kind: history.Reported, Text: d.exitError().Error()})
		}
		d.killing.Store(true)
		w.finishCrash(func() {
			d.child.Close()
			d.output.finish()
		})
		// Only now has all that it wrote been heard.
		w.run.Invalid = cmp.Or(w.run.Invalid, d.protocolBroken())
		d.requests.Close()
		close(d.ended)
	})
}

func (d *driverProcess) protocolBroken() *verdict.Reason {
	if v := d.client.ProtocolError(); v != nil {
		return &verdict.Reason{Code: verdict.ProtocolBroken, Text: v.Error()}
	}
	return nil
}

// invalid is what keeps a run from saying anything about the log.
func (d *driverProcess) invalid() *verdict.Reason {
	if broken := d.protocolBroken(); broken != nil {
		return broken
	}
	switch exit, exited := d.child.LeaderExit(); {
	case exited && exit.OK && !d.mayExit:
		return &verdict.Reason{Code: verdict.DriverExited}
	case exited && exit.Killed:
		return &verdict.Reason{Code: verdict.DriverKilled, Text: exit.Status}
	default:
		return nil
	}
}

// Guard makes a call, and meanwhile finishes a crash that the call has run into.
func (d *driverProcess) Guard(call func() error) error {
	answer := make(chan error, 1)
	go func() { answer <- call() }()
	for w := d.world; ; {
		select {
		case err := <-answer:
			return d.explain(err)
		case <-w.wake:
			if w.crashDue() {
				d.end()
			}
		case <-w.ctx.Done():
			d.end()
			return d.explain(<-answer)
		}
	}
}

// explain sorts out a call that got no answer. A driver that exits by itself fails
// each call until its next start, so the oracle weighs that like any other error: a
// fault or damage explains it, and otherwise it violates `live`.
func (d *driverProcess) explain(err error) error {
	_, violated := errors.AsType[*driver.ProtocolError](err)
	if !violated && !errors.Is(err, driver.ErrEnded) {
		return err
	}
	if !violated && !d.killing.Load() {
		<-d.child.Done() // Its output ends only after that.
		if d.invalid() == nil {
			d.exitTold.Store(true)
			return d.exitError()
		}
	}
	d.end()
	d.missed.Store(true)
	return err
}

func (d *driverProcess) exitError() error {
	exit, _ := d.child.LeaderExit()
	return fmt.Errorf("the driver ended (%s)%s", exit.Status, lastErrorLine(d.stderr.String()))
}

// lastErrorLine picks the line of standard error that best says why a program ended.
func lastErrorLine(stderr string) string {
	lines := strings.Split(strings.TrimSpace(stderr), "\n")
	at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "panic: ") })
	if at < 0 {
		at = len(lines) - 1
	}
	if lines[at] == "" {
		return ""
	}
	return fmt.Sprintf(": %.300s", lines[at])
}

// A driverLog is a driver as a log. Its answer to an append is the acknowledgement.
type driverLog struct {
	*driver.Client
	noTrim  bool
	answers *answers
}

func (driverLog) Wait(uint64) error { return nil }

func (l driverLog) Trim(before uint64) error {
	if l.noTrim {
		// Concurrent clients call for trims at random.
		l.answers.unsent.Add(1)
		return nil
	}
	return l.Client.Trim(before)
}
