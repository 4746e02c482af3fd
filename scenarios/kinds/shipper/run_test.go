package shipper_test

import (
	"slices"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A lateCrash is a world whose subject does nothing, and is killed as it is first finished.
type lateCrash struct {
	play.Host
	play.Realtime
	play.ShipperHost
	dir      string
	finishes int
	pending  play.Crash
}

type linkless struct{ afero.OsFs }

func (linkless) Link(string, string) error { return afero.ErrNoSymlink }

func (w *lateCrash) Files() play.Files       { return linkless{} }
func (w *lateCrash) Logs() string            { return w.dir }
func (w *lateCrash) Pace() play.Pace         { return play.Pace{} }
func (w *lateCrash) Announce(string)         {}
func (w *lateCrash) Start(spec.Setup) error  { return nil }
func (w *lateCrash) Advance(play.Span) error { return nil }
func (w *lateCrash) Held() []string          { return nil }

func (w *lateCrash) Finish() {
	if w.finishes++; w.finishes == 1 {
		w.pending = play.Kill
	}
}

func (w *lateCrash) Crash() (crash play.Crash) {
	crash, w.pending = w.pending, play.NoCrash
	return crash
}

func TestAProgramMustComeBackFromACrashAfterTheLastWait(t *testing.T) {
	s, err := kinds.Parse("late", []byte("write app.log 1\nstart\n"))
	require.NoError(t, err)
	w := &lateCrash{dir: t.TempDir()}
	world := play.World{Host: w, Realtime: w, HostShipper: func(play.ShipperOpener) play.ShipperHost { return w }}
	run, err := play.Play(kinds.Of(s), s, world, play.Inputs{Recorder: play.NewRecorder(spec.Claims{}, func() time.Duration { return 0 })})
	require.NoError(t, err)
	var got []history.Kind
	for _, e := range run.History {
		if slices.Contains([]history.Kind{history.Started, history.Probed, history.Killed, history.Stopped}, e.Kind) {
			got = append(got, e.Kind)
		}
	}
	assert.Equal(t, []history.Kind{history.Started, history.Probed, history.Killed, history.Started, history.Probed, history.Stopped}, got)
}

func (*lateCrash) SinkFault() *sinkfault.Injection { return nil }

// An askingWorld notes, as each step is announced, whether the workload could go on from there.
type askingWorld struct {
	lateCrash
	account   func() play.Account
	resumable map[string]bool
}

func (w *askingWorld) Announce(step string) { w.resumable[step] = w.account() != nil }

func TestNoCrashIsAddedWhileTheNewestLogHasRawBytes(t *testing.T) {
	s, err := kinds.Parse("raw", []byte("start\nwrite app.log \"\\xff\\xfe\" yields=nothing\nwrite plain.log 1\nwait\n"))
	require.NoError(t, err)
	w := &askingWorld{lateCrash: lateCrash{dir: t.TempDir()}, resumable: map[string]bool{}}
	world := play.World{
		Host: w, Realtime: w, HostShipper: func(play.ShipperOpener) play.ShipperHost { return w },
		Watch: func(account func() play.Account) { w.account = account },
	}
	_, err = play.Play(kinds.Of(s), s, world, play.Inputs{Recorder: play.NewRecorder(spec.Claims{}, func() time.Duration { return 0 })})
	require.NoError(t, err)
	assert.False(t, w.resumable["write plain.log 1"], "a fresh line would go to the file of raw bytes")
	assert.True(t, w.resumable["wait"])
}
