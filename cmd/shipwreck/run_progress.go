package main

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// runProgress has what the status line of a run shows.
type runProgress struct {
	began                       time.Time
	cases, done, failed, states atomic.Int64

	mu sync.Mutex
	// waits have the oldest first.
	waits []*caseWait
}

type caseWait struct {
	scenarios.Wait
	scenario string
	began    time.Time
}

func (p *runProgress) add(outcome *scenarios.Outcome) {
	p.done.Add(1)
	p.states.Add(int64(outcome.CrashStates))
	if outcome.Verdict == spec.Fail {
		p.failed.Add(1)
	}
}

func (p *runProgress) waiting(c scenarios.Case, wait scenarios.Wait) (ended func()) {
	w := &caseWait{wait, c.Scenario.Name(), time.Now()}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waits = append(p.waits, w)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.waits = slices.DeleteFunc(p.waits, func(other *caseWait) bool { return other == w })
	}
}

func (p *runProgress) String() string { return p.at(time.Now()) }

func (p *runProgress) at(now time.Time) string {
	const width, noticeable = 10, 5 * time.Second
	done, cases := int(p.done.Load()), int(p.cases.Load())
	full := width * done / max(cases, 1)
	line := fmt.Sprintf("[%s%s] %d/%d cases, %d failed, %d crash states, %s", strings.Repeat("#", full), strings.Repeat(".", width-full),
		done, cases, p.failed.Load(), p.states.Load(), now.Sub(p.began).Round(time.Second))
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.waits) == 0 || now.Sub(p.waits[0].began) < noticeable {
		return line
	}
	w := p.waits[0]
	line += fmt.Sprintf("; %s waits %s for missing lines", usertext.Printable(w.scenario), w.Limit.Round(time.Second))
	if w.Retries > 0 {
		line += fmt.Sprintf(", %s of it for retry_interval", w.Retries.Round(time.Second))
	}
	return line
}
