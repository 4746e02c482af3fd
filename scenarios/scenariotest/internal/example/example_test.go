package example

import (
	"path"
	"testing"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/scenariotest"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

var tailer = &subject.Subject{
	Name:   "tailer",
	Claims: spec.Claims{Delivery: spec.AtLeastOnce, Ordered: true},
	OpenShipper: func(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
		return OpenTailer(env.FS, path.Join(env.Logs, setup.Glob), path.Join(env.State, "positions"), func(lines [][]byte) error {
			return sink.Deliver(subject.Batch{Records: lines})
		})
	},
}

func TestTailer(t *testing.T) {
	scenariotest.Suite{
		Options: scenarios.Options{States: 3},
	}.Run(t, tailer)
}

// syncedLog fills in the two calls that a Log has no need of.
type syncedLog struct{ *Log }

func (syncedLog) Wait(uint64) error { return nil }
func (syncedLog) Trim(uint64) error { return nil }

var log = &subject.Subject{
	Name:   "log",
	Claims: spec.Claims{PowerLoss: true},
	OpenLog: func(env subject.Env) (subject.Log, error) {
		opened, err := OpenLog(env.FS, path.Join(env.State, "log"))
		return syncedLog{opened}, err
	},
}

func TestLog(t *testing.T) {
	scenariotest.Suite{
		// These take away one of several files, and this log has only one.
		Scenarios:     []string{"!wal/*-segment-*"},
		Options:       scenarios.Options{States: 50},
		KnownFailures: []string{"wal/bit-rot"},
	}.Run(t, log)
}
