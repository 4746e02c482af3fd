package store

import (
	"errors"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// Batch is how many records go into one call or transaction.
var Batch = script.Number("batch", 1, MaxCalls)

var (
	callsOption    = script.Number("calls", 1, MaxCalls)
	maintainOption = script.Flag("maintain")
	contentOption  = script.Flag("content")
	lastOption     = script.Flag("last")
)

// An embedder is the workload of a kind, which embeds a *Workload.
type embedder interface {
	play.Workload
	clients(*script.Step) error
	tamper(*script.Step) error
	fault(*script.Step) error
}

// NewKind is [play.NewKind] with the steps of every store added: clients and tamper.
func NewKind[W embedder](k play.Kind, newWorkload func(*play.Interpreter) W, tables ...play.Verbs[W]) *play.Kind {
	shared := play.Verbs[W]{
		"fault": {Do: W.fault},
		"clients": {Do: W.clients, Verb: script.Verb{
			Usage: "COUNT", Read: readClients, Options: []*script.Option{callsOption, script.Size, maintainOption},
			Check: checkClients, Writes: Volume, Concurrent: true,
		}},
		"tamper": {Do: W.tamper, Verb: script.Verb{
			Usage: "RECORD flip|flip-before|erase|empty|nuls|garbage|backdate DURATION", Read: readTamper,
			Options: []*script.Option{contentOption, lastOption}, Needs: spec.DiskFaults,
		}},
	}
	k.Features, k.Episodes = features, episodes
	return play.NewKind(k, newWorkload, append(tables, shared)...)
}

func features(s *script.Script) []spec.Feature {
	if s.Uses(lastOption) {
		return append(slices.Clip(s.Features), spec.FeatureLastCommit)
	}
	return s.Features
}

// Volume is the [script.Verb.Writes] of a step whose count is a number of records.
func Volume(s *script.Step) (records, bytes int) {
	records = max(s.Count, 3*s.Number(callsOption))
	return records, records * max(s.Number(script.Size), script.UsualRecord)
}

// ReadCount reads the count of such a step.
func ReadCount(a *script.Args, s *script.Step) { s.Count = a.Count(1, MaxCalls) }

func readClients(a *script.Args, s *script.Step) { s.Count = a.Count(1, MaxClients) }

func checkClients(s *script.Script, _ int) error {
	if s.Setup.RetainAge > 0 || s.Setup.RetainBytes > 0 {
		return errors.New("clients cannot share a scenario with retain")
	}
	return nil
}

func readTamper(a *script.Args, s *script.Step) {
	ReadCount(a, s)
	if s.Word = a.OneOf("change", "flip", "flip-before", "erase", "empty", "nuls", "garbage", "backdate"); s.Word == "backdate" {
		s.Duration = a.Duration(0)
	}
}

func (w *Workload) fault(s *script.Step) error {
	if s.Rule.Op == faults.OpSync {
		w.Stage(history.StagesAtPowerLoss)
	}
	return w.Fault(s)
}
