package program

import (
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// An answer goes through a pipe, the client and a goroutine before it is in the history, and the
// driver's next call to the disk can overtake it. An acknowledgement that was ahead of its sync
// would then be hidden. So a recording holds each call until every earlier answer has arrived.

// An answerPipe is a driver's output. It can tell whether all that was written to it has been dealt with.
type answerPipe struct {
	file *os.File
	// done is closed once nothing more is read.
	done chan struct{}

	// mu makes a read and its note one step. holding lasts until the reader comes back for more.
	mu      sync.Mutex
	holding bool
}

func newAnswerPipe(file *os.File) *answerPipe {
	return &answerPipe{file: file, done: make(chan struct{})}
}

// feed gives the pipe to a reader that deals with every whole line before it reads again.
func (p *answerPipe) feed(reader func(io.Reader)) {
	defer close(p.done)
	reader(p)
}

func (p *answerPipe) Read(into []byte) (n int, err error) {
	raw, err := p.file.SyscallConn()
	if err != nil {
		return 0, err
	}
	failure := raw.Read(func(fd uintptr) (done bool) {
		p.mu.Lock()
		defer p.mu.Unlock()
		// The pipe does not block, so no signal can interrupt this.
		n, err = unix.Read(int(fd), into)
		p.holding = n > 0
		return !errors.Is(err, unix.EAGAIN)
	})
	if err = errors.Join(failure, err); err == nil && n == 0 {
		err = io.EOF
	}
	return max(n, 0), err
}

func (p *answerPipe) drained() (drained bool) {
	raw, err := p.file.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) {
			p.mu.Lock()
			defer p.mu.Unlock()
			ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			drained = !p.holding && ready == 0 && err == nil
		})
	}
	return drained || err != nil
}

// finish returns once the output of a driver that was killed has been read to its end.
func (p *answerPipe) finish() {
	// A process that no signal can end may keep it open.
	_ = p.file.SetReadDeadline(time.Now().Add(answerPatience))
	<-p.done
	p.file.Close()
}

// answers are those to the calls on one open log. Each that the client hears becomes one event.
type answers struct {
	driver *driverProcess
	// earlier counts those for the logs that the process had before.
	earlier int
	// unsent counts the calls that were answered in the driver's place.
	unsent atomic.Int64
	// recorded counts those among the history's first so many events.
	recorded, events int
}

func (d *driverProcess) countAnswers() *answers {
	earlier, _ := d.client.Answered()
	return &answers{driver: d, earlier: earlier, events: len(d.world.recorder.History())}
}

// await returns once the history has all that the driver had written when it was called, or the
// driver has ended. Calls must not overlap.
func (a *answers) await() {
	// The mount waits meanwhile, so it is not held for long enough to make the driver time out.
	for deadline := time.Now().Add(answerPatience / 4); !a.arrived() && time.Now().Before(deadline); {
		time.Sleep(20 * time.Microsecond)
	}
}

// arrived looks at each stage after the one that feeds it, so that no answer slips between them.
func (a *answers) arrived() bool {
	d := a.driver
	drained := d.output.drained()
	for _, e := range d.world.recorder.History()[a.events:] {
		if a.events++; e.Kind == history.Returned || e.Kind == history.Failed {
			a.recorded++
		}
	}
	heard, more := d.client.Answered()
	return !more || d.killing.Load() || drained && a.recorded >= heard-a.earlier+int(a.unsent.Load())
}
