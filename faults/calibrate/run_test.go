package calibrate

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
)

// lossless is a machine on which a cut loses nothing.
func lossless(t testCase) (faults.Listing, error) {
	crash, err := t.model(faults.Ext4)
	if err != nil {
		return nil, err
	}
	return crash.AfterKill(faults.Options{}).PowerLoss().List(), nil
}

// editing returns a machine that loses nothing but changes the bytes of /f.
func editing(edit func(data string) string) machine {
	return func(t testCase) (faults.Listing, error) {
		state, err := lossless(t)
		if entry, ok := state["/f"]; ok {
			state["/f"] = faults.Entry{Data: edit(entry.Data)}
		}
		return state, err
	}
}

// tailOf fills all but the first 200 bytes of /f with one byte.
func tailOf(fill string) machine {
	return editing(func(data string) string {
		keep := min(200, len(data))
		return data[:keep] + strings.Repeat(fill, len(data)-keep)
	})
}

var (
	defaultExt4, xfs = filesystems[0], filesystems[2]
	appendCase       = testCase{background: atOnce, workload: workload{name: "append", setup: []step{appendTo("/f", 200)}, steps: []step{appendTo("/f", 200)}}}
)

func reportOf(t *testing.T, f filesystem, play machine, cases ...testCase) *Report {
	t.Helper()
	r, err := compare(t.Context(), f, play, cases)
	require.NoError(t, err)
	return &Report{results: []*result{r}, recorded: func(faults.Kind) bool { return false }}
}

func TestEachFilesystemIsHeldToItsOwnProfiles(t *testing.T) {
	emptied := editing(func(string) string { return "" })
	for name, c := range map[string]struct {
		on        filesystem
		play      machine
		forbidder string
	}{
		"NULs on ext4":             {defaultExt4, tailOf("\x00"), ""},
		"garbage on ext4":          {defaultExt4, tailOf("\xff"), "ext4"},
		"garbage on xfs":           {xfs, tailOf("\xff"), ""},
		"synced bytes lost on xfs": {xfs, emptied, "posix"},
	} {
		t.Run(name, func(t *testing.T) {
			report := reportOf(t, c.on, c.play, appendCase)
			assert.Equal(t, 1, report.results[0].outside["journal"])
			if c.forbidder == "" {
				require.NoError(t, report.Err())
				assert.NotContains(t, report.String(), "FORBIDDEN")
				return
			}
			require.EqualError(t, report.Err(), c.on.name+": the model forbids 1 of 1 real states")
			assert.Contains(t, report.String(), "FORBIDDEN on "+c.on.name+": "+c.forbidder+" forbids")
		})
	}
}

func TestACounterexampleIsShrunkAndPrinted(t *testing.T) {
	noisy := appendCase
	noisy.steps = slices.Concat([]step{mkdir("/a"), appendTo("/a/g", 9)}, noisy.steps, []step{rename("/a/g", "/g")})
	noisy.background = afterCommit
	counterexamples := reportOf(t, defaultExt4, tailOf("\xff"), noisy).results[0].counterexamples
	require.Len(t, counterexamples, 1)
	assert.Equal(t, `ext4 forbids what append left
    append /f 200 (a)
    sync
    append /f 200 (c)
    before the cut: fsync of an unrelated file
  came back as:
    /f: 200 a, 200 ?
    /unrelated: 1 d
`, counterexamples[0].String())
}

func TestBytesOfAnEarlierCaseDoNotPassForOurs(t *testing.T) {
	earlier := func(t testCase) (faults.Listing, error) {
		t.salt++
		return lossless(t)
	}
	assert.ErrorContains(t, reportOf(t, defaultExt4, earlier, appendCase).Err(), "forbids 1 of 1")
}

func TestCutThatLosesNothingIsNoPass(t *testing.T) {
	assert.EqualError(t, reportOf(t, xfs, lossless, appendCase).Err(), "xfs: no cut lost anything, so nothing was tested")
}

func TestRunIsHeldToTheRecordOfSeenKinds(t *testing.T) {
	report := reportOf(t, defaultExt4, tailOf("\x00"), appendCase)
	report.allLitmus = true
	require.NoError(t, report.Err())
	assert.Contains(t, report.String(), "NEW, and not on record in package seen: NUL tail\n")
	assert.Contains(t, report.String(), "modelled but never seen: lost append\n")

	report.recorded = func(k faults.Kind) bool { return k == faults.NULTail || k == faults.LostRename }
	require.EqualError(t, report.Err(), "ext4: on record as seen, but not seen in this run: lost rename")
	assert.NotContains(t, report.String(), "NEW")

	report.allLitmus = false
	require.NoError(t, report.Err())
	assert.Contains(t, report.String(), "was not checked")
}

func TestOnlyDefaultExt4CountsKinds(t *testing.T) {
	for _, f := range filesystems {
		text := reportOf(t, f, tailOf("\x00"), appendCase).String()
		assert.Equal(t, f.name == "ext4", strings.Contains(text, "NUL tail"), f.name)
	}
}

func TestInterruptionStopsBeforeTheNextCase(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	played := 0
	_, err := compare(ctx, xfs, func(t testCase) (faults.Listing, error) {
		played++
		cancel()
		return lossless(t)
	}, []testCase{appendCase, appendCase})
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 1, played)
}
