package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// The test binary is also a shipper of one file that keeps an offset:
// checkpointer HABIT FILE STATE URL NOTES.
func init() {
	if len(os.Args) == 7 && os.Args[1] == "checkpointer" {
		firstTime(filepath.Join(os.Args[6], "pid-"+strconv.Itoa(os.Getpid())))
		err := checkpointer{habit: os.Args[2], file: os.Args[3], state: os.Args[4], url: os.Args[5]}.run()
		if err == nil {
			os.Exit(0)
		}
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// A checkpointer exits at any error, which is sound. Its habit may not be.
type checkpointer struct{ habit, file, state, url string }

func (c checkpointer) onTheMount() bool { return filepath.Base(filepath.Dir(c.state)) == "disk" }

func (c checkpointer) run() error {
	if c.habit == "needs-a-real-disk" && c.onTheMount() {
		return errors.New("this filesystem is not supported")
	}
	if c.habit == "stays-at-home" {
		c.state = os.Getenv("HOME")
	}
	offset, err := c.load()
	stop := make(chan os.Signal, 1)
	if c.habit == "rewrites-in-place" {
		// Only a kill is to find it at work.
		signal.Notify(stop, syscall.SIGTERM)
	}
	for ; err == nil && len(stop) == 0; time.Sleep(20 * time.Millisecond) {
		offset, err = c.ship(offset)
	}
	return err
}

func (c checkpointer) load() (int, error) {
	text, err := os.ReadFile(filepath.Join(c.state, "offset"))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return strconv.Atoi(string(text))
}

func (c checkpointer) ship(offset int) (int, error) {
	data, err := os.ReadFile(c.file)
	if err != nil {
		return offset, err
	}
	end := bytes.LastIndexByte(data, '\n') + 1
	if end <= offset {
		return offset, nil
	}
	if stored := c.habit != "skips-what-it-cannot-store" || c.store(end) == nil; !stored {
		return end, nil
	}
	answer, err := http.Post(c.url, "text/plain", bytes.NewReader(data[offset:end]))
	if err != nil {
		return offset, err
	}
	answer.Body.Close()
	return end, c.store(end)
}

func (c checkpointer) write(file *os.File, text string) error {
	if c.habit != "sync" {
		_, err := file.WriteString(text)
		return err
	}
	// The mapping stays, so that only the sync can save the store.
	mapped, err := syscall.Mmap(int(file.Fd()), 0, len(text), syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err = cmp.Or(err, file.Truncate(int64(len(text)))); err == nil {
		copy(mapped, text)
	}
	return err
}

func (c checkpointer) sync(file *os.File) error {
	if !c.onTheMount() {
		// No control run needs it, and a sync of a busy machine's real disks takes long.
		return nil
	}
	switch c.habit {
	case "no-fsync", "stays-at-home":
		return nil
	case "sync":
		// Not by a child, whose exec would close the file and so write the store back.
		syscall.Sync()
		return nil
	case "syncfs":
		return exec.Command("sync", "-f", file.Name()).Run()
	default:
		return file.Sync()
	}
}

func (c checkpointer) store(offset int) error {
	if c.habit == "rewrites-in-place" {
		return os.WriteFile(filepath.Join(c.state, "offset"), []byte(strconv.Itoa(offset)), 0o644)
	}
	next := filepath.Join(c.state, "offset.next")
	file, err := os.Create(next)
	if err != nil {
		return err
	}
	if err = c.write(file, strconv.Itoa(offset)); err == nil {
		err = c.sync(file)
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := os.Rename(next, filepath.Join(c.state, "offset")); err != nil {
		return err
	}
	dir, err := os.Open(c.state)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
