package crashtest

import (
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/image"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/faults/mount"
)

// The helper is taken over here, so that a test needs no TestMain.
func init() {
	if len(os.Args) == 1 && os.Args[0] == helperName {
		// Initialisation is locked to its thread, which makes each switch of goroutine costly.
		go serve()
		select {}
	}
}

// A server is the helper process's own state.
type server struct {
	commands *gob.Decoder
	calls    *gob.Encoder
	marks    *markCounter
	serial   uint32

	mountPoint string
	mount      *mount.Mount
	// kept are the disks of the findings that the test process may ask to have saved.
	kept []*faults.Crash
	// familiar lasts from one input of a fuzz worker to the next.
	familiar search.Familiar
}

func serve() {
	// The mount waits on one thread, and the search takes turns with it. More would only spin.
	runtime.GOMAXPROCS(2)
	// A signal that is meant for the test ends the commands, and so the helper, in good order.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE)
	s := new(server)
	inherited := func(fd int) *os.File {
		syscall.CloseOnExec(fd)
		if err := syscall.SetNonblock(fd, true); err != nil {
			s.exit(fmt.Errorf("descriptor %d: %w", fd, err))
		}
		return os.NewFile(uintptr(fd), helperName)
	}
	s.commands, s.calls = gob.NewDecoder(inherited(commandsFD)), gob.NewEncoder(inherited(callsFD))
	var err error
	if s.marks, err = mapMarks(inherited(marksFD)); err != nil {
		s.exit(err)
	}
	for {
		var cmd command
		s.exitIfAlone(s.commands.Decode(&cmd))
		done := call{Kind: callDone}
		if done.Result, err = s.execute(cmd); err != nil {
			done.Err = err.Error()
			_, done.Unavailable = errors.AsType[unavailableError](err)
		}
		done.MountPoint = s.mountPoint
		s.exitIfAlone(s.calls.Encode(done))
	}
}

func (s *server) execute(cmd command) (result []byte, err error) {
	switch cmd.Verb {
	case mountDisk:
		return nil, s.mountOn(cmd.Path)
	case searchStates:
		if cmd.Forget {
			s.kept = nil
		}
		r, err := s.search(cmd.Budget)
		if err != nil {
			return nil, err
		}
		return json.Marshal(r)
	case saveDisk:
		return nil, image.Save(cmd.Path, s.kept[cmd.Disk].AfterKill(faults.Options{}), search.WorkDir)
	case loadDisk:
		disk, err := image.Load(cmd.Path, faults.Options{Now: time.Now})
		if err != nil {
			return nil, err
		}
		return nil, s.mount.Swap(disk)
	}
	return nil, fmt.Errorf("unknown command %d", cmd.Verb)
}

func (s *server) mountOn(dir string) (err error) {
	if dir == "" || os.Mkdir(dir, 0o700) != nil {
		if dir, err = os.MkdirTemp("", "shipwreck-crashtest-"); err != nil {
			return fmt.Errorf("making a mount point: %w", err)
		}
	}
	if s.mountPoint, err = filepath.Abs(dir); err != nil {
		return errors.Join(err, os.Remove(dir))
	}
	s.mount, err = mount.Serve(faults.New(faults.Options{}), s.mountPoint, mount.Options{})
	if err != nil && mount.Available() != nil {
		return unavailableError{err}
	}
	return err
}

// ask has the test process make a call.
func (s *server) ask(c call) (a answer) {
	s.exitIfAlone(s.calls.Encode(c))
	s.exitIfAlone(s.commands.Decode(&a))
	return a
}

// exitIfAlone takes the error of a pipe, which means that the test process has closed it or died.
func (s *server) exitIfAlone(err error) {
	if err != nil {
		s.exit(nil)
	}
}

// exit skips os.Exit, which can take a second in a binary built for tests.
func (s *server) exit(err error) {
	if s.mount != nil {
		err = errors.Join(err, s.mount.Close())
	}
	if s.mountPoint != "" {
		err = errors.Join(err, os.Remove(s.mountPoint))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}
