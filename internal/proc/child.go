package proc

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

type endSignal syscall.Signal

const (
	stopSignal = endSignal(syscall.SIGTERM)
	killSignal = endSignal(syscall.SIGKILL)
)

// stopPatience is how long a program may take to obey SIGTERM.
const stopPatience = 10 * time.Second

// A child is a running program, with any processes that it starts.
type child struct {
	pid int
	// gone is closed when it has exited, with status set; drained, when its
	// output has been read to the end.
	gone, drained chan struct{}
	status        string
	output        *os.File
}

func spawn(command []string, dir string, readOutput func(io.Reader), stderr io.Writer) (*child, error) {
	output, outputEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer outputEnd.Close()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = dir, outputEnd, stderr, processAttributes()
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, output.Close())
	}
	c := &child{pid: cmd.Process.Pid, gone: make(chan struct{}), drained: make(chan struct{}), output: output}
	go func() {
		defer close(c.drained)
		readOutput(output)
	}()
	go func() {
		defer close(c.gone)
		_ = cmd.Wait() // The status says more than the error.
		c.status = cmd.ProcessState.String()
	}()
	return c, nil
}

// signal reaches the whole process group. It fails only if the group is gone.
func (c *child) signal(signal syscall.Signal) { _ = syscall.Kill(-c.pid, signal) }

func (c *child) exited() (status string, exited bool) {
	select {
	case <-c.gone:
		return c.status, true
	default:
		return "", false
	}
}

// end returns once the program is gone and all that it wrote has been received.
func (c *child) end(ctx context.Context, signal endSignal) (obeyed bool) {
	c.signal(syscall.Signal(signal))
	select {
	case <-c.gone:
		obeyed = true
	case <-ctx.Done():
	case <-time.After(stopPatience):
	}
	c.signal(syscall.SIGKILL)
	<-c.gone
	select {
	case <-c.drained:
	case <-time.After(stopPatience):
		// A process that left the group still holds the pipe.
	}
	c.output.Close()
	<-c.drained
	return obeyed
}

func (c *child) pause(paused bool) {
	if !paused {
		c.signal(syscall.SIGCONT)
		return
	}
	c.signal(syscall.SIGSTOP)
	// The signal takes effect a moment after the call returns.
	for deadline := time.Now().Add(time.Second); time.Now().Before(deadline); {
		if time.Sleep(5 * time.Millisecond); stopped(c.pid) {
			return
		}
	}
}

// A tailBuffer keeps the end of what is written to it.
type tailBuffer struct {
	mu   sync.Mutex
	data []byte
}

func (b *tailBuffer) Write(p []byte) (int, error) {
	const kept = 4 << 10
	b.mu.Lock()
	defer b.mu.Unlock()
	b.data = append(b.data, p...)
	b.data = b.data[max(0, len(b.data)-kept):]
	return len(p), nil
}

func (b *tailBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.data)
}
