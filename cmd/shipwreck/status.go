package main

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/term"
)

const (
	clearLine = "\r\x1b[K"
	// How often a status line is redrawn on a terminal, and how often it is printed anywhere else.
	redrawInterval = 100 * time.Millisecond
	printInterval  = 30 * time.Second
)

// A statusLine shows how far a command has come. On a terminal it is redrawn in place.
// Anywhere else, such as the log of a pipeline, it is printed now and then.
type statusLine struct {
	out      *os.File
	terminal bool
	shown    time.Time
}

func startStatus(out *os.File) *statusLine {
	return &statusLine{out: out, terminal: isTerminal(out), shown: time.Now()}
}

// show may be called at any rate, since it asks for the text only when that is due.
func (s *statusLine) show(text func() string) {
	switch since := time.Since(s.shown); {
	case s.terminal && since >= redrawInterval:
		line := text()
		// A line that wraps cannot be redrawn.
		if width, _, err := term.GetSize(int(s.out.Fd())); err == nil && width > 0 {
			line = line[:min(len(line), width-1)]
		}
		fmt.Fprint(s.out, clearLine+line)
	case since >= printInterval:
		fmt.Fprintln(s.out, text())
	default:
		return
	}
	s.shown = time.Now()
}

// refresh calls show from another goroutine until stop clears the line, so that a clock
// in the text runs while nothing else changes.
func (s *statusLine) refresh(text func() string) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for {
			select {
			case <-time.After(redrawInterval):
				s.show(text)
			case stopped <- struct{}{}:
				return
			}
		}
	}()
	return func() {
		<-stopped
		s.clear()
	}
}

func (s *statusLine) clear() {
	if s.terminal {
		fmt.Fprint(s.out, clearLine)
	}
}
