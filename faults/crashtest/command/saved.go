package command

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/shipwreck/shipwreck/faults/crashtest/image"
	"github.com/shipwreck/shipwreck/faults/crashtest/keep"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

// A saved failure is an image of the disk, with these beside it.
const (
	savedName = "check.json"
	// outputName has the promises, and scriptName the check. The default check is in owedName instead.
	outputName = "output"
	scriptName = "check.sh"
	owedName   = "owed"

	savedVersion = 1
)

// saved is the stored form of the rest.
type saved struct {
	Version int `json:"version"`
	// Script is false for the default check.
	Script  bool   `json:"script"`
	Failure string `json:"failure"`
	// Dir and Caller are the check's PWD and SHIPWRECK_CALLER.
	Dir    string `json:"dir"`
	Caller string `json:"caller"`
	// Timeout is the user's limit for one check, if there was one.
	Timeout time.Duration `json:"timeout_ns,omitzero"`
}

// Save writes the example of one of the report's causes into dir, for [Replay]. It makes dir if
// need be, which may hold other files but no saved failure.
func (r *Result) Save(dir string, cause *search.Cause) error {
	disk := cause.Disk.AfterKill(realClock)
	if err := image.Save(dir, disk, search.WorkDir); err != nil {
		return err
	}
	write := func(name string, data []byte) error { return os.WriteFile(filepath.Join(dir, name), data, 0o666) }
	facts, err := json.MarshalIndent(saved{
		Version: savedVersion, Script: r.keep == nil, Failure: cause.Failure, Dir: r.Dir, Caller: r.caller, Timeout: r.test.Options.Timeout,
	}, "", "  ")
	if err == nil && r.keep != nil {
		err = r.keep.Save(filepath.Join(dir, owedName), disk)
	} else if err == nil {
		err = write(scriptName, []byte(r.test.Check))
	}
	if err == nil {
		err = write(outputName, r.Promises(cause.Crashes))
	}
	// This comes last, so that a directory which has it is whole.
	if err == nil {
		err = write(savedName, append(facts, '\n'))
	}
	if err != nil {
		return fmt.Errorf("saving a failure in %s: %w", dir, err)
	}
	return nil
}

// Saved reports whether dir holds a failure that [Result.Save] wrote.
func Saved(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, savedName))
	return err == nil
}

// Replay runs a saved check on a copy of its saved disk. The check is a script, so replay only
// what you would run.
//
// It sees the same bytes, inode numbers, times and promises as before. It has the same path and
// the same SHIPWRECK_CALLER too, if the one can be made and the other is still there. It gets the
// time that the test allowed, or else a minute. The default check needs no mount.
func Replay(ctx context.Context, dir string) (*Replayed, error) {
	r, err := replay(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("replaying %s: %w", dir, err)
	}
	return r, nil
}

func replay(ctx context.Context, dir string) (_ *Replayed, err error) {
	s, err := readSaved(dir)
	if err != nil {
		return nil, err
	}
	disk, err := image.Load(dir, realClock)
	if err != nil {
		return nil, err
	}
	r := &Replayed{Saved: s.Failure, Dir: s.Dir, SavedDir: s.Dir, Timeout: max(0, s.Timeout)}
	if !s.Script {
		check, err := keep.Load(filepath.Join(dir, owedName))
		if err != nil {
			return nil, err
		}
		r.Failure = check.Judge(disk).Failure
		return r, nil
	}
	text, err1 := readPart(dir, scriptName)
	promises, err2 := readPart(dir, outputName)
	if err := cmp.Or(err1, err2); err != nil {
		return nil, err
	}
	if len(text) == 0 {
		return nil, fmt.Errorf("%s is empty", scriptName)
	}
	if info, err := os.Stat(s.Caller); err != nil || !info.IsDir() {
		if s.Caller, err = os.Getwd(); err != nil {
			return nil, fmt.Errorf("finding the working directory: %w", err)
		}
	}
	space, err := openWorkspace(s.Dir, s.Caller, 1)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, space.close()) }()
	limited, cancel := context.WithTimeout(ctx, cmp.Or(r.Timeout, time.Minute))
	defer cancel()
	outcome, err := space.workers[0].check(limited, string(text), disk, promises, false)
	r.Check, r.Dir, r.Failure = string(text), workDirIn(space.root), outcome.Failure
	if r.TimedOut = err != nil && limited.Err() != nil; r.TimedOut {
		return r, ctx.Err()
	}
	return r, err
}

func readSaved(dir string) (s saved, err error) {
	data, err := readPart(dir, savedName)
	if err != nil {
		return s, err
	}
	// Another version may have other types, so its number is looked at before any such error.
	if err = json.Unmarshal(data, &s); s.Version > savedVersion || err == nil && s.Version != savedVersion {
		return s, fmt.Errorf("%s has version %d, and this shipwreck reads version %d", savedName, s.Version, savedVersion)
	} else if err != nil {
		return s, fmt.Errorf("reading %s: %w", savedName, err)
	}
	return s, nil
}

// readPart follows no link, waits for no writer of a pipe, and reads no device without end.
func readPart(dir, name string) ([]byte, error) {
	f, err := os.OpenFile(filepath.Join(dir, name), os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > MaxOutput {
		return nil, fmt.Errorf("%s is not a regular file of at most %d MiB", name, MaxOutput>>20)
	}
	return io.ReadAll(f)
}
