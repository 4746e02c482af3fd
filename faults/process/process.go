package process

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

// A Process is a running program, with any processes that it starts.
type Process struct {
	family family
	// gone is closed when its first process has exited, with exit set; extinct, when
	// they all have; drained, when their output has been read to the end.
	gone, extinct, drained chan struct{}
	exit                   Exit
	orders, output         *os.File
	mounted                bool

	// mu keeps the keeper from being reaped, and its id from passing to a stranger,
	// while its descendants are looked up.
	mu     sync.Mutex
	reaped bool
}

// Start runs a command below a supervisor.
func Start(launch Command, o Options) (*Process, error) {
	self, err := OwnBinary()
	if err != nil {
		return nil, fmt.Errorf("finding this binary: %w", err)
	}
	output, outputEnd, err1 := os.Pipe()
	news, newsEnd, err2 := os.Pipe()
	ordersEnd, orders, err3 := os.Pipe()
	keeper := &exec.Cmd{
		Path: self, Args: []string{keeperName}, Env: append(os.Environ(), "GOMAXPROCS=1"), Stdout: outputEnd, Stderr: o.Stderr,
		ExtraFiles: []*os.File{ordersEnd, newsEnd}, SysProcAttr: &syscall.SysProcAttr{Setpgid: true}, WaitDelay: time.Second,
	}
	if o.Stdin != nil {
		keeper.Stdin = o.Stdin
	}
	if err = cmp.Or(err1, err2, err3); err == nil && launch.Mount != "" {
		var syncs *os.File
		if syncs, err = serveSyncs(o.Disk); err == nil {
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
	if err = gob.NewEncoder(orders).Encode(launch); err == nil {
		err = reports.Decode(&born)
	}
	if err != nil || born.Err != "" {
		closeAll(output, news, orders)
		_ = keeper.Wait() // What it had to say is on standard error.
		return nil, cmp.Or(err, errors.New(born.Err))
	}
	if born.BlindToSyncs {
		o.Disk.MissesSyncs()
	}
	c := &Process{
		family: family{keeper: keeper.Process.Pid, leader: born.PID}, orders: orders, output: output, mounted: launch.Mount != "",
		gone: make(chan struct{}), extinct: make(chan struct{}), drained: make(chan struct{}),
	}
	go func() {
		defer close(c.drained)
		o.ReadStdout(output)
	}()
	go func() {
		defer close(c.extinct)
		if reports.Decode(&c.exit) != nil {
			c.exit = Exit{Status: "its parent process was killed", Killed: true}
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
func (c *Process) inspect(look func(family)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.reaped {
		look(c.family)
	}
}

// Loaded lists the files that the child's processes run, but for those in the case's directory.
func (c *Process) Loaded(dir string) (paths []string) {
	c.inspect(func(f family) { paths = f.loaded() })
	return slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) || strings.HasPrefix(path, dir+"/") })
}

// DeletedAndOpen lists the deleted files below dir that any of its processes has open.
func (c *Process) DeletedAndOpen(dir string) (held []string) {
	c.inspect(func(f family) { held = f.deletedAndOpen(dir) })
	return held
}

// Usage is not known outside Linux, or once the program has ended.
func (c *Process) Usage() (u Usage, known bool) {
	c.inspect(func(f family) { u, known = f.usage() })
	return u, known
}

// Exiting is closed once its first process has exited.
func (c *Process) Exiting() <-chan struct{} { return c.gone }

// Done is closed once all its processes have exited.
func (c *Process) Done() <-chan struct{} { return c.extinct }

// Signal goes to each of its processes.
func (c *Process) Signal(Signal syscall.Signal) { c.inspect(func(f family) { f.signal(Signal) }) }

// strayGrace is how long a process may outlive the program's first without being asked to stop.
const strayGrace = time.Second

// Terminate sends each process SIGTERM, once. One that is born or orphaned just then is
// missed, and must not count as disobedient, so it is asked after the first has exited.
// No sooner, since the program may start a helper in order to stop cleanly.
func (c *Process) Terminate() {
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

// Exited says how its first process ended, if it has.
func (c *Process) Exited() (Exit, bool) {
	if !isClosed(c.gone) {
		return Exit{}, false
	}
	return c.exit, true
}

func isClosed(c <-chan struct{}) bool {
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

// KillAll returns once every process is dead.
func (c *Process) KillAll() {
	// A process may fork between being listed and being killed.
	for deadline := time.Now().Add(outlasting); !isClosed(c.extinct) && time.Now().Before(deadline); {
		c.Signal(syscall.SIGKILL)
		select {
		case <-c.extinct:
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Close returns once the program is gone and all that it wrote has been received.
func (c *Process) Close() {
	c.KillAll()
	select {
	case <-c.drained:
	case <-time.After(outlasting):
	}
	closeAll(c.output, c.orders)
	<-c.drained
}

// Pause stops every process, and reports whether they all came to a halt.
func (c *Process) Pause(needless func() bool) (took bool) {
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
