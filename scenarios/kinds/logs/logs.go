// Package logs has two kinds of store: a log, and a broker, which is several logs.
//
// They share a workload, for which a log is a broker of one partition. Only a log is trimmed
// by its clients. Only a broker has retention, and producers that may send a batch again.
//
// Its names may change from one release to the next.
package logs

import (
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/kinds/store"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// The kinds.
var (
	Log = store.NewKind(play.Kind{
		Dialect:  script.Dialect{Name: "a log"},
		Concerns: isLog, Checker: checkLog, Unsupported: unsupported,
	}, func(r *play.Interpreter) *workload { return newWorkload(r, false) }, sharedVerbs, logVerbs)
	Broker = store.NewKind(play.Kind{
		Dialect:  script.Dialect{Name: "a broker", Settings: brokerSettings, Complete: atLeastOnePartition},
		Concerns: isBroker, Checker: check.Log, Unsupported: unsupported,
	}, func(r *play.Interpreter) *workload { return newWorkload(r, true) }, sharedVerbs, brokerVerbs)
)

func isLog(subj *subject.Subject) bool {
	if subj.Program != nil {
		return subj.Program.Log
	}
	return subj.OpenLog != nil
}

func isBroker(subj *subject.Subject) bool { return subj.Program == nil && subj.OpenBroker != nil }

func atLeastOnePartition(s *script.Script) error {
	s.Setup.Partitions = max(s.Setup.Partitions, 1)
	return nil
}

func unsupported(s *script.Script, subj *subject.Subject) *verdict.Reason {
	if slices.Contains(s.Capabilities(), spec.Idempotence) && subj.Claims.Delivery != spec.ExactlyOnceDelivery {
		return &verdict.Reason{Code: verdict.NeedsCapability, Capability: spec.Idempotence}
	}
	return nil
}

type workload struct {
	*store.Workload
	// partitioned tells a broker from a log. A log is both broker and log, and a broker has no log.
	partitioned bool
	broker      subject.Broker
	log         subject.Log

	// hadEmpty says that the one empty record has been appended. Records must differ.
	hadEmpty bool
	// abandoned are kept only for a broker with retention, which may drop them too.
	abandoned []abandoned
	producers map[producerKey]*producer
}

func newWorkload(r *play.Interpreter, partitioned bool) *workload {
	w := &workload{partitioned: partitioned, producers: map[producerKey]*producer{}}
	w.Workload = store.NewWorkload(r, w)
	return w
}

func (w *workload) Open(subj *subject.Subject, env subject.Env, setup spec.Setup) (_ play.Store, err error) {
	if w.partitioned {
		w.broker, err = subj.OpenBroker(env, setup)
	} else {
		w.log, err = subj.OpenLog(env)
		w.broker = onePartition{w.log}
	}
	return w.broker, err
}

// Launch ends with a broker's producers sending again the batches that a crash interrupted.
func (w *workload) Launch() error {
	if err := w.Workload.Launch(); err != nil {
		return err
	}
	w.resendInterrupted()
	return nil
}

func (w *workload) ReadAll(c *store.Client) {
	for partition := range max(w.Setup.Partitions, 1) {
		w.read(c, partition, 0)
	}
}

func (w *workload) StoreFresh(c *store.Client) {
	for partition := range max(w.Setup.Partitions, 1) {
		w.append(c, partition, 1, &script.Step{})
	}
}

// onePartition is a log as a broker whose producers never send twice.
type onePartition struct{ subject.Log }

func (p onePartition) Produce(_ int, _ string, _ uint64, records [][]byte) (uint64, error) {
	return p.Append(records)
}

func (p onePartition) Wait(_ int, offset uint64) error { return p.Log.Wait(offset) }

func (p onePartition) Fetch(_ int, from uint64) ([]uint64, [][]byte, error) { return p.Read(from) }

func (onePartition) Maintain() error { return nil }
