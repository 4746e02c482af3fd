package sim

import (
	"syscall"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func (h *shipperHost) Signal(signal syscall.Signal) {
	reloader, handles := h.shipper.(subject.Reloader)
	switch {
	case h.opened == nil:
	case handles:
		_ = h.callAndReport(func() error { return reloader.Reload(signal) }) // The error is in the history.
	default:
		h.Kill()
	}
}

// InsistOnStop has nothing to cut short, since Close takes no time.
func (*shipperHost) InsistOnStop() {}

func (h *shipperHost) DamageState(string) (afero.Fs, string) {
	// A report of this damage must not be taken for a repeat of an earlier one.
	h.lastReport = ""
	return h.StateFiles()
}

func (h *shipperHost) StateFiles() (afero.Fs, string) { return h.files, stateDir }
