package store

import (
	"cmp"
	"iter"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// A Client makes one call at a time. Its code reads straight through, and pauses
// wherever another client may move.
type Client struct {
	ID       int
	process  play.Process
	recorder *play.Recorder
	// yield is nil for a client that is alone.
	yield func() bool
}

// pause reports whether the store is still alive afterwards. If it is not, the
// client's call stays open for ever, as its answer would never come.
func (c *Client) pause() bool {
	return c.process.Alive() && (c.yield == nil || c.yield()) && c.process.Alive()
}

// Call records a request, runs its stages with a pause around each, and records the
// answer that they filled in. The answer gets its Kind only if the store lives to give it.
func (c *Client) Call(request history.Event, answer *history.Event, stages ...func() error) (succeeded bool) {
	if !c.process.Alive() {
		return false
	}
	request.Client = c.ID
	c.recorder.Record(request)
	var err error
	for _, stage := range stages {
		if !c.pause() {
			return false
		}
		if err = c.process.Guard(stage); err != nil {
			break
		}
	}
	if !c.pause() {
		return false
	}
	if answer.Kind, answer.Client = history.Returned, c.ID; err != nil {
		answer.Kind, answer.Text = history.Failed, err.Error()
	}
	c.recorder.Record(*answer)
	return err == nil
}

// Unrecorded runs code of the store's that the history need not know of.
func (c *Client) Unrecorded(code func() error) (succeeded bool) {
	return c.process.Alive() && c.process.Guard(code) == nil
}

// Alone does some work as one client with nobody else about, if the store is open.
func (w *Workload) Alone(id int, work func(*Client)) {
	if process := w.host.Process(); process != nil {
		work(&Client{ID: id, process: process, recorder: w.Recorder})
	}
}

// Overlaps reports whether a step has two clients or more, and as many calls.
func Overlaps(s *script.Script) bool {
	return slices.ContainsFunc(s.Steps, func(step script.Step) bool {
		return step.Is("clients") && step.Count > 1 && step.Number(callsOption) != 1
	})
}

// clients runs concurrent calls. A crash ends those that are open, and the rest
// are made after the restart.
func (w *Workload) clients(s *script.Step) error {
	if !w.Up() {
		return play.ErrNotRunning
	}
	left := cmp.Or(s.Number(callsOption), 4*s.Count)
	work := func(c *Client) {
		for more := true; more && c.pause(); {
			w.Locked(func() {
				if more = left > 0 && !w.mustReopen; more {
					left--
				}
			})
			if more {
				w.calls.AnyCall(c, s)
			}
		}
	}
	for left > 0 && w.host.Process() != nil {
		if w.Goroutines {
			w.inParallel(s.Count, work)
		} else {
			w.interleaved(s.Count, work, s.Given(maintainOption))
		}
		if _, err := w.recoverOrReopen(); err != nil {
			return err
		}
	}
	return nil
}

// interleaved runs the clients as coroutines. The choice stream says who moves next.
// With maintain, one more lets time pass, as a store's background timer would.
func (w *Workload) interleaved(count int, work func(*Client), maintain bool) {
	process := w.host.Process()
	works := slices.Repeat([]func(*Client){work}, count)
	if maintain {
		works = append(works, w.maintain)
	}
	var movers []func() (struct{}, bool)
	for id, work := range works {
		move, stop := iter.Pull(func(yield func(struct{}) bool) {
			work(&Client{ID: id, process: process, recorder: w.Recorder, yield: func() bool { return yield(struct{}{}) }})
		})
		defer stop()
		movers = append(movers, move)
	}
	for len(movers) > 0 && process.Alive() {
		i := w.Choices.Pick("client", len(movers))
		if _, more := movers[i](); !more {
			movers = append(movers[:i], movers[i+1:]...)
		}
	}
}

func (w *Workload) maintain(c *Client) {
	const rounds = 8
	for round := 0; round < rounds && c.pause(); round++ {
		_ = w.World.Advance(play.Span{For: time.Minute}) // For a store it only records what went wrong.
	}
}

func (w *Workload) inParallel(count int, work func(*Client)) {
	process := w.host.Process()
	var running sync.WaitGroup
	for id := range count {
		running.Go(func() {
			work(&Client{ID: id, process: process, recorder: w.Recorder, yield: func() bool {
				runtime.Gosched()
				return true
			}})
		})
	}
	running.Wait()
}
