package sim

import (
	"io"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A storeHost runs a store, which moves only when its clients call it or time has passed.
type storeHost struct {
	*world
	opener play.StoreOpener
	// store is the last that was opened, and life its process.
	store play.Store
	life  *storeProcess
}

func (w *world) hostStore(opener play.StoreOpener) play.StoreHost {
	h := &storeHost{world: w, opener: opener}
	w.host = h
	return h
}

func (h *storeHost) open(env subject.Env, process *faults.FS) (_ io.Closer, err error) {
	h.life = &storeProcess{h.world, process}
	h.store, err = h.opener(h.Subject, env, h.setup)
	return h.store, err
}

func (h *storeHost) advance(span play.Span) error {
	if h.elapsed += span.For; h.opened != nil {
		_ = h.callAndReport(h.store.Maintain) // The error is in the history.
	}
	return nil
}

func (h *storeHost) report(err error) {
	h.recorder.Record(history.Event{Kind: history.Reported, Text: err.Error()})
}

func (*storeHost) idleBetweenSteps() bool { return true }

func (h *storeHost) Replaced(path string) bool { return slices.Contains(h.replaced, path) }

func (h *storeHost) Process() play.Process {
	if h.opened == nil {
		return nil
	}
	return h.life
}

type storeProcess struct {
	world *world
	files *faults.FS
}

func (p *storeProcess) Alive() bool                   { return !p.files.Dead() }
func (p *storeProcess) Guard(code func() error) error { return p.world.call(code) }
