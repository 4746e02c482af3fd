package program

import (
	"context"
	"sync"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// To hold a program to an interval that its manifest does not name would call a short manifest
// data loss. So the control runs measure them, and only ever lengthen one.

// A pipeline's timers were not set for a test, so its control runs wait this much longer.
const (
	longestScan      = 30 * time.Second
	longestDiscovery = 70 * time.Second
	longestRetry     = 2 * time.Minute
)

// scanOvertime is the [Case.overtime] of a first control run, or nil.
func scanOvertime(subj *subject.Subject) func(history.History) time.Duration {
	if !subj.Pipeline().Isolated() || subj.Claims.ScanInterval != 0 {
		return nil
	}
	return func(history.History) time.Duration { return longestScan }
}

// allowingStartup gives the subject twice the time that its first delivery took, which leaves
// room for cases that run side by side. The time for which the machine held it up is left out.
func allowingStartup(subj *subject.Subject, run *Run) *subject.Subject {
	at := func(kind history.Kind) time.Duration { return run.History[max(0, run.History.Index(kind))].At }
	took := at(history.Delivered) - at(history.Started)
	allowed := *subj
	allowed.Claims.Startup = max(subj.Claims.Startup, 2*max(took-run.Process.Starved, took/2))
	return &allowed
}

// slowScan is the scan interval of a program that claims none, and is plainly slower than the
// default. The control's last write comes just after a delivery, so it waits a whole interval.
func slowScan(run *Run, claims spec.Claims) time.Duration {
	var written, took time.Duration
	arrived, started := map[string]bool{}, max(0, run.History.Index(history.Started))
	for i := range run.History {
		switch e := &run.History[i]; {
		case e.Kind == history.Wrote || e.Kind == history.Probed:
			written = e.At
		// What was there at the start shows how long that takes, and a repeat shows nothing.
		case e.Kind == history.Delivered && !arrived[string(e.Data)]:
			if arrived[string(e.Data)] = true; written > run.History[started].At {
				took = max(took, e.At-written)
			}
		}
	}
	if claims.ScanInterval != 0 || took-run.Process.Starved <= claims.Scan()*3/2 {
		return 0
	}
	return took.Round(time.Second) + time.Second
}

// discoveryControls give a shipper a new file under a name that it knows, and under one that it does
// not. Each comes with how long after a scan the file may have been made.
var discoveryControls = map[string]time.Duration{
	"control\nwrite app.log 1\nstart\nawait app.log#1\nrename app.log app.log.1\nwrite app.log 1\n": 0,
	"control\nstart\nwait 3s\nwrite app.log 1\n":                                                    3 * time.Second,
}

// slowDiscovery is [slowScan] for a new file, which many shippers look for far less often than for
// a new line. It is measured beside the first control run, and is zero unless that has overtime.
func slowDiscovery(ctx context.Context, first Case) (wait func() time.Duration) {
	if first.overtime == nil {
		return func() time.Duration { return 0 }
	}
	var running sync.WaitGroup
	var mu sync.Mutex
	var slowest time.Duration
	for steps, late := range discoveryControls {
		c := first
		c.Script, c.Control, c.overtime = mustParse(steps), true, func(history.History) time.Duration { return longestDiscovery }
		running.Go(func() {
			// A run that fails here fails the scenarios too, which say why.
			run, err := fitted(c).Play(ctx)
			if err != nil {
				return
			}
			if scan := slowScan(run, c.Subject.Claims); scan > 0 {
				mu.Lock()
				defer mu.Unlock()
				slowest = max(slowest, scan+late)
			}
		})
	}
	return func() time.Duration {
		running.Wait()
		return slowest
	}
}

const retryControl = "control\nwrite app.log 1\nstart\nawait app.log#1\nsink down\nwrite app.log 2\nsink up\nwrite app.log 1\n"

// slowRetry is twice the time for which a pipeline that claims no interval left a sink alone after
// a short outage, or zero. It is measured once, after withNoFaults.
func (c *Controls) slowRetry(ctx context.Context) time.Duration {
	if !c.subject.Pipeline().Isolated() || c.subject.Claims.RetryInterval != 0 {
		return 0
	}
	c.retryOnce.Do(func() {
		// What it has dropped is not waited for once it delivers again.
		hasty := *c.plain.subject
		hasty.Claims.RetryInterval = time.Millisecond
		run, err := fitted(Case{Script: mustParse(retryControl), Subject: &hasty, Corpus: c.corpus, Control: true, overtime: func(events history.History) time.Duration {
			if events.Index(history.SinkUp) >= 0 && silenceAfterOutage(events) == 0 {
				return longestRetry
			}
			return 0
		}}).Play(ctx)
		// A run that fails here fails the scenarios too, which say why.
		if err == nil {
			c.retry = 2 * silenceAfterOutage(run.History)
		}
	})
	return c.retry
}

// silenceAfterOutage lasts from the start of the first outage to the first delivery after its end. It is zero until then.
func silenceAfterOutage(events history.History) time.Duration {
	up := events.Index(history.SinkUp)
	if up < 0 || events[up:].Index(history.Delivered) < 0 {
		return 0
	}
	return events[up+events[up:].Index(history.Delivered)].At - events[events.Index(history.SinkDown)].At
}
