package script

import (
	"slices"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A lateCrash is a world whose subject does nothing, and is killed as it is first finished.
type lateCrash struct {
	Realtime
	dir      string
	finishes int
	pending  Crash
}

type linkless struct{ afero.OsFs }

func (linkless) Link(string, string) error { return afero.ErrNoSymlink }

func (w *lateCrash) Files() Files           { return linkless{} }
func (w *lateCrash) Logs() string           { return w.dir }
func (w *lateCrash) Pace() Pace             { return Pace{} }
func (w *lateCrash) Announce(string)        {}
func (w *lateCrash) Start(spec.Setup) error { return nil }
func (w *lateCrash) Advance(Span) error     { return nil }
func (w *lateCrash) Held() []string         { return nil }

func (w *lateCrash) Finish() {
	if w.finishes++; w.finishes == 1 {
		w.pending = Kill
	}
}

func (w *lateCrash) Crash() (crash Crash) {
	crash, w.pending = w.pending, NoCrash
	return crash
}

func TestAProgramMustComeBackFromACrashAfterTheLastWait(t *testing.T) {
	s, err := Parse("late", []byte("write app.log 1\nstart\n"))
	require.NoError(t, err)
	run, err := Play(s, &lateCrash{dir: t.TempDir()}, Inputs{Recorder: NewRecorder(spec.Claims{}, func() time.Duration { return 0 })})
	require.NoError(t, err)
	var kinds []history.Kind
	for _, e := range run.History {
		if slices.Contains([]history.Kind{history.Started, history.Probed, history.Killed, history.Stopped}, e.Kind) {
			kinds = append(kinds, e.Kind)
		}
	}
	assert.Equal(t, []history.Kind{history.Started, history.Probed, history.Killed, history.Started, history.Probed, history.Stopped}, kinds)
}
