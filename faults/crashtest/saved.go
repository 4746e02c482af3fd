package crashtest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// A saved state is a directory that package image has written, with one more file. That has
// the lines below, and then each ack on a line of its own. Strings are quoted as in Go.
const (
	savedList    = "acks.txt"
	savedFormat  = 1
	formatLine   = "format %d\n"
	savedHeading = "test %q\nsearch %d\nmount %q\n"

	replayVariable = "SHIPWRECK_REPLAY"
)

type savedState struct {
	dir string
	// The state belongs to the nth session of that test.
	test string
	nth  int
	// mountPoint is used again if it is free, since a store may have written down its own path.
	mountPoint string
	acked      []string
}

// save writes the disk and the acks of a finding to a new directory.
func (s *session) save(dir string, f finding) error {
	if _, err := s.helper.ask(command{Verb: saveDisk, Path: dir, Disk: f.Kept}, nil); err != nil {
		return err
	}
	list := fmt.Appendf(nil, formatLine+savedHeading, savedFormat, s.t.Name(), s.nth, s.helper.mountPoint)
	for _, ack := range f.acked {
		list = fmt.Appendf(list, "%q\n", ack)
	}
	return os.WriteFile(filepath.Join(dir, savedList), list, 0o666)
}

func readSaved(dir string) (*savedState, error) {
	name := filepath.Join(dir, savedList)
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	saved, list, format := &savedState{dir: dir}, bytes.NewReader(text), 0
	if _, err = fmt.Fscanf(list, formatLine, &format); err == nil && format != savedFormat {
		return nil, fmt.Errorf("%s has format %d, and this release reads format %d", name, format, savedFormat)
	}
	if err == nil {
		_, err = fmt.Fscanf(list, savedHeading, &saved.test, &saved.nth, &saved.mountPoint)
	}
	for err == nil && list.Len() > 0 {
		var ack string
		_, err = fmt.Fscanf(list, "%q\n", &ack)
		saved.acked = append(saved.acked, ack)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged near byte %d: %w", name, len(text)-list.Len(), err)
	}
	return saved, nil
}

// stateToReplay returns the state that the user has asked for, if it belongs to this session.
func stateToReplay(test string, nth int) (*savedState, error) {
	dir := os.Getenv(replayVariable)
	if dir == "" {
		return nil, nil
	}
	dir, err := filepath.Abs(dir)
	saved, readErr := readSaved(dir)
	if err := errors.Join(err, readErr); err != nil {
		return nil, fmt.Errorf("%s names no saved state: %w", replayVariable, err)
	}
	if saved.test != test || saved.nth != nth {
		return nil, nil
	}
	return saved, nil
}

// replay checks the saved state and reports to the test, if the user has asked for that.
func (s *session) replay(test Test) (replayed bool) {
	s.t.Helper()
	if s.saved == nil {
		return false
	}
	if _, err := s.helper.ask(command{Verb: loadDisk, Path: s.saved.dir}, nil); err != nil {
		s.t.Fatalf("crashtest: loading %s: %v", s.saved.dir, err)
	}
	options, _ := s.budget(test.Options)
	a := s.guard(options.Timeout, func() error { return test.judge(s.helper.dir(), s.saved.acked, func(string) {}) })
	if a.Ending == passed {
		s.t.Logf("the check passes the state in %s", s.saved.dir)
	} else {
		s.t.Errorf("the check fails the state in %s:\n%s", s.saved.dir, printable(a.Text))
	}
	return true
}

// replayCommand is for a shell in the directory of the test's package.
func replayCommand(dir, test string) string {
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(test), "/", "$/^") + "$"
	return fmt.Sprintf("%s=%s go test -run %s", replayVariable, shellWord(dir), shellWord(pattern))
}

var plainWord = regexp.MustCompile(`^[\w/.-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
