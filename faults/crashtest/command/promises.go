package command

import (
	"bytes"
	"sync"

	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

// promises are what each run of the program printed. A recovery makes none.
type promises struct {
	mu      sync.Mutex
	printed map[search.RunID][]byte
}

func (p *promises) add(run search.RunID, printed []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A run that a fault cuts short has mostly printed the beginning of what the first did.
	if first := p.printed[search.FirstRun]; bytes.HasPrefix(first, printed) {
		printed = first[:len(printed)]
	}
	p.printed[run] = printed
}

func (p *promises) of(run search.RunID) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.printed[run]
}

// before looks only at the first crash, since the others fell in recoveries.
func (p *promises) before(crashes []search.Crash) []byte {
	if len(crashes) == 0 {
		return nil
	}
	return p.of(crashes[0].Run)[:crashes[0].Mark]
}
