package program

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A child is a running program, with any processes that it starts.
type child struct {
	family family
	// gone is closed when its first process has exited, with exit set; extinct, when
	// they all have; drained, when their output has been read to the end.
	gone, extinct, drained chan struct{}
	exit                   exit
	orders, output         *os.File

	// mu keeps the keeper from being reaped, and its id from passing to a stranger,
	// while its descendants are looked up.
	mu     sync.Mutex
	reaped bool
}

const keeperKilled = "its parent process was killed"

func spawn(launch Launch, readOutput func(io.Reader), stderr io.Writer) (*child, error) {
	self, err := ownBinary()
	if err != nil {
		return nil, fmt.Errorf("finding this binary: %w", err)
	}
	output, outputEnd, err1 := os.Pipe()
	news, newsEnd, err2 := os.Pipe()
	ordersEnd, orders, err3 := os.Pipe()
	keeper := &exec.Cmd{
		Path: self, Args: []string{keeperName}, Env: append(os.Environ(), "GOMAXPROCS=1"), Stdout: outputEnd, Stderr: stderr,
		ExtraFiles: []*os.File{ordersEnd, newsEnd}, SysProcAttr: &syscall.SysProcAttr{Setpgid: true}, WaitDelay: time.Second,
	}
	if launch.input != nil {
		keeper.Stdin = launch.input
	}
	if err = cmp.Or(err1, err2, err3); err == nil && launch.machine != nil {
		var syncs *os.File
		if syncs, err = serveSyncs(launch.machine); err == nil {
			defer syncs.Close()
			keeper.ExtraFiles = append(keeper.ExtraFiles, syncs)
		}
	}
	if err == nil {
		err = keeper.Start()
	}
	closeAll(outputEnd, newsEnd, ordersEnd)
	if err != nil {
		closeAll(output, news, orders)
		return nil, err
	}
	var born birth
	reports := gob.NewDecoder(news)
	launch.Config = ""
	if err = gob.NewEncoder(orders).Encode(launch); err == nil {
		err = reports.Decode(&born)
	}
	if err != nil || born.Err != "" {
		closeAll(output, news, orders)
		_ = keeper.Wait() // What it had to say is on standard error.
		return nil, cmp.Or(err, errors.New(born.Err))
	}
	if born.BlindToSyncs {
		launch.machine.MissesSyncs()
	}
	c := &child{
		family: family{keeper: keeper.Process.Pid, leader: born.PID}, orders: orders, output: output,
		gone: make(chan struct{}), extinct: make(chan struct{}), drained: make(chan struct{}),
	}
	go func() {
		defer close(c.drained)
		readOutput(output)
	}()
	go func() {
		defer close(c.extinct)
		if reports.Decode(&c.exit) != nil {
			c.exit.Status = keeperKilled
		}
		close(c.gone)
		_, _ = io.Copy(io.Discard, news) // It ends with the keeper.
		c.mu.Lock()
		c.reaped = true
		c.mu.Unlock()
		_ = keeper.Wait()
		news.Close()
	}()
	return c, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		f.Close()
	}
}

// inspect calls look with the child's processes, unless they are all gone.
func (c *child) inspect(look func(family)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.reaped {
		look(c.family)
	}
}

// loaded lists the files that the child's processes run, but for those in the case's directory.
func (c *child) loaded(dir string) (paths []string) {
	c.inspect(func(f family) { paths = f.loaded() })
	return slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) || strings.HasPrefix(path, dir+"/") })
}

func (c *child) signal(signal syscall.Signal) { c.inspect(func(f family) { f.signal(signal) }) }

// strayGrace is how long a process may outlive the program's first without being asked to stop.
const strayGrace = time.Second

// askToStop sends each process SIGTERM, once. One that is born or orphaned just then is
// missed, and must not count as disobedient, so it is asked after the first has exited.
// No sooner, since the program may start a helper in order to stop cleanly.
func (c *child) askToStop() {
	asked := map[int]bool{}
	c.inspect(func(f family) { f.askRest(asked) })
	go func() {
		for <-c.gone; ; {
			select {
			case <-c.extinct:
				return
			case <-time.After(strayGrace):
				c.inspect(func(f family) { f.askRest(asked) })
			}
		}
	}()
}

func (c *child) exited() (exit, bool) {
	if !closed(c.gone) {
		return exit{}, false
	}
	return c.exit, true
}

func closed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// outlasting bounds the wait for what SIGKILL cannot end, such as a process that
// is stuck in the kernel.
const outlasting = 30 * time.Second

// destroy returns once every process is dead.
func (c *child) destroy() {
	// A process may fork between being listed and being killed.
	for deadline := time.Now().Add(outlasting); !closed(c.extinct) && time.Now().Before(deadline); {
		c.signal(syscall.SIGKILL)
		select {
		case <-c.extinct:
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// kill returns once the program is gone and all that it wrote has been received.
func (c *child) kill() {
	c.destroy()
	select {
	case <-c.drained:
	case <-time.After(outlasting):
	}
	closeAll(c.output, c.orders)
	<-c.drained
}

// freeze stops every process, and reports whether they all came to a halt.
func (c *child) freeze(needless func() bool) (took bool) {
	const patience = 10 * time.Second
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		took = true
		// The signal takes effect a moment after the call returns.
		c.inspect(func(f family) {
			f.signal(syscall.SIGSTOP)
			took = f.stopped() || needless()
		})
		if took {
			break
		}
	}
	return took
}
