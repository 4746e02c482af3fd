// Package stepped holds workloads for the reference that do the same work every time:
// one goroutine, a virtual clock, seeded entropy and the default options. They run on
// any filesystem and at any size, and each checks every record.
//
// Its names may change from one release to the next.
package stepped

import (
	"io"
	"math/rand/v2"
	"path/filepath"
	"time"

	"github.com/spf13/afero"
)

// A Workload takes records of 200 bytes through one part of the reference.
type Workload struct {
	// Name is part/name.
	Name string
	// Records is its usual size, which takes a few hundredths of a second.
	Records int
	// Run leaves its files behind. It fails if a record was lost, repeated or mangled.
	Run step
}

// A step is a workload, or a part of one.
type step func(e *Env, records int) error

// All returns the workloads.
func All() []Workload {
	return []Workload{
		{"ship/backlog", 100_000, shipBacklog},
		{"ship/to-file", 50_000, shipToFile},
		{"ship/files", 2_000, shipFiles},
		{"ship/live", 1_000, shipLive},
		{"ship/spool", 5_000, shipSpool},
		{"wal/append", 500, inTurn(measured(fillLog(1, 1)), auditLog)},
		{"wal/append-64", 12_800, inTurn(measured(fillLog(64, 1)), auditLog)},
		{"wal/bulk", 100_000, inTurn(measured(fillLog(1, 5_000)), auditLog)},
		{"wal/replay", 100_000, inTurn(fillLog(5_000, 1), measured(auditLog))},
		{"broker/produce", 5_000, inTurn(measured(fillTopic(10)), auditTopic)},
		{"broker/fetch", 50_000, inTurn(fillTopic(1_000), measured(auditTopic))},
		{"flow/create", 2_000, inTurn(measured(fillQueue), auditWaiting)},
		{"flow/transfer", 2_000, inTurn(fillQueue, measured(transferAll), auditDone)},
	}
}

func inTurn(steps ...step) step {
	return func(e *Env, records int) error {
		for _, s := range steps {
			if err := s(e, records); err != nil {
				return err
			}
		}
		return nil
	}
}

func measured(s step) step {
	return func(e *Env, records int) error {
		return e.measured(func() error { return s(e, records) })
	}
}

// An Env is where a workload runs, and what it is measured by.
type Env struct {
	FS afero.Fs
	// Dir exists and is empty.
	Dir string
	// Meter is turned on for the work that is to be measured, and off for making the
	// input and reading the output back. It starts and ends off.
	Meter func(on bool)

	elapsed time.Duration
}

// Now is the virtual clock. A simulated disk should date its files by it.
func (e *Env) Now() time.Time {
	return time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC).Add(e.elapsed)
}

func (e *Env) path(name string) string { return filepath.Join(e.Dir, name) }

func (e *Env) measured(work func() error) error {
	e.Meter(true)
	defer e.Meter(false)
	return work()
}

// unmeasured does, in the middle of measured work, what is no part of it.
func (e *Env) unmeasured(work func() error) error {
	e.Meter(false)
	defer e.Meter(true)
	return work()
}

func entropy() io.Reader { return rand.NewChaCha8([32]byte{}) }
