package play

import (
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// An Account is what a workload knows of its files at one moment, in a form of its own. It is
// stored with failures, so a later release must be able to read it.
type Account []byte

// A Resumable workload can go on from a crash that is added to a recorded run.
type Resumable interface {
	// Account is nil at a moment from which it could not go on.
	Account() Account
	// Restore takes up an account, on the disk that the crash has left.
	Restore(Account) error
	// Resume starts the subject, gets from it all that is owed, and ends with it stopped.
	Resume() error
}

// Resume goes on from a run whose events the recorder holds, and which ends in a crash. It does
// none of the script's remaining steps. restored is called before the subject starts, with the
// account as the crash has left it.
func Resume(kind *Kind, s *script.Script, w World, in Inputs, steps []history.Step, from Account, restored func(Account)) (history.Run, error) {
	r := &Interpreter{Script: s, World: w, Inputs: in, Setup: s.Setup, lenient: true}
	r.result.Steps = steps
	kind.begin(r)
	defer r.workload.Close()
	workload := r.workload.(Resumable)
	err := workload.Restore(from)
	if err == nil && awaitsFiles(r.Recorder.History()) {
		err = r.workload.AfterPowerLoss()
	}
	if err == nil {
		restored(workload.Account())
		err = workload.Resume()
	}
	r.Note(history.Stopped)
	r.result.History = r.Recorder.History()
	return r.result, err
}

// awaitsFiles reports whether a history has yet to say what its last crash, a power loss, has left.
func awaitsFiles(events history.History) bool {
	for _, e := range slices.Backward(events) {
		if e.Kind == history.PowerLost || e.Kind == history.Found || e.Kind == history.Killed {
			return e.Kind == history.PowerLost
		}
	}
	return false
}
