package flow_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/flow"
)

func salvage(fs afero.Fs) (flow.Salvaged, error) {
	return flow.Salvage(fs, tiny(new(time.Unix(1e9, 0))))
}

// survivors returns the names in each queue. It fails unless each has its own content,
// and the repository takes a commit and can be drained.
func survivors(t *testing.T, disk *faults.Disk) (a, b []string) {
	t.Helper()
	r := &rig{t: t, disk: disk}
	r.options = tiny(&r.now)
	require.NoError(t, r.open())
	require.NoError(t, r.Maintain())
	r.put("a", "fresh")
	r.restart()
	for _, queue := range []string{"a", "b"} {
		items, err := list(r.Repository, queue)
		require.NoError(t, err)
		for _, each := range items {
			require.Equal(t, "content of "+each.name, each.content)
		}
	}
	a = r.drain("a")
	require.Equal(t, "fresh", a[len(a)-1])
	return a[:len(a)-1], r.drain("b")
}

func TestSalvageKeepsWhatIsSoundAndReportsTheRest(t *testing.T) {
	r := populated(t)
	for _, path := range append(r.sealedFiles(), r.files("journal/0*")...) {
		sound, err := afero.ReadFile(r.fs, path)
		require.NoError(t, err)
		harms := map[string][]byte{"removed": nil, "halved": sound[:len(sound)/2]}
		for at := 0; at < len(sound); at += 19 {
			flipped := slices.Clone(sound)
			flipped[at] ^= 1
			harms[fmt.Sprint("flipped at ", at)] = flipped
		}
		for name, data := range harms {
			about := path + ", " + name
			disk, fs := r.copyOf()
			if require.NoError(t, fs.Remove(path)); data != nil {
				require.NoError(t, afero.WriteFile(fs, path, data, 0o600))
			}
			found, err := salvage(fs)
			require.NoError(t, err, about)
			if len(found.Repairs) > 0 && data != nil {
				kept, err := afero.ReadFile(fs, found.Repairs[0].Kept)
				require.NoError(t, err, about)
				require.Equal(t, data, kept, about)
			}
			again, err := salvage(fs)
			require.NoError(t, err, about)
			require.Zero(t, again, about)

			a, b := survivors(t, disk)
			require.True(t, slices.IsSorted(a) && len(slices.Compact(slices.Clone(a))) == len(a), "%s: %v", about, a)
			var lost int64
			for _, loss := range found.Lost {
				lost += loss.Files
			}
			if !found.CommitsLost {
				require.EqualValues(t, 9-len(a)-len(b), lost, about)
			}
		}
	}
}

func TestSalvageLosesNoMoreThanWasDestroyed(t *testing.T) {
	r := populated(t)
	content, swaps := r.files("content/*")[0], r.files("swap/*")
	for name, c := range map[string]struct {
		path     string
		position int64
		a        []string
		lost     []flow.Loss
	}{
		"a content file's header": {content, 2, seven, nil},
		"one content": {content, 20, seven[1:], []flow.Loss{
			{Queue: "a", Files: 1, File: &flow.File{ID: 1, Attributes: map[string]string{"name": "1"}, Size: 12}},
		}},
		"a swap file that the checkpoint names": {swaps[0], 9, []string{"1", "2", "5", "6", "7"}, []flow.Loss{{Queue: "a", Files: 2}}},
		"a swap file that the journal has too":  {swaps[1], 9, seven, nil},
	} {
		disk, fs := r.copyOf()
		require.NoError(t, disk.Rot(c.path, c.position, 0))
		found, err := salvage(fs)
		require.NoError(t, err, name)
		assert.Equal(t, c.lost, found.Lost, name)
		lists, err := afero.Glob(fs, "/flow/damaged/lost.*")
		require.NoError(t, err)
		assert.Len(t, lists, len(c.lost), name)
		a, b := survivors(t, disk)
		assert.Equal(t, c.a, a, name)
		assert.Len(t, b, 2, name)
	}
}

func TestSalvageWithoutACheckpointFindsTheSwappedAndKeepsUnclaimedContent(t *testing.T) {
	r := newRig(t)
	r.put("b", string(make([]byte, 300)))
	r.put("a", seven...)
	for range 4 {
		r.put("b", "padding, which makes the journal roll")
		require.NoError(t, r.Checkpoint())
	}
	unclaimed := r.files("content/*")[0]
	require.NoError(t, errors.Join(r.Close(), r.fs.Remove("/flow/checkpoint")))
	found, err := salvage(r.fs)
	require.NoError(t, err)
	assert.True(t, found.CommitsLost)
	assert.Len(t, r.files("damaged/"+unclaimed[len("/flow/content/"):]+".*"), 1)

	require.NoError(t, r.open())
	assert.Subset(t, r.names("a"), []string{"3", "4", "5", "6"})
	assert.Greater(t, r.Begin().Create().ID, uint64(12), "an ID that is gone is not given again")
}

func TestSalvageOfALostJournalKeepsTheCheckpoint(t *testing.T) {
	r := populated(t)
	require.NoError(t, r.fs.RemoveAll("/flow/journal"))
	found, err := salvage(r.fs)
	require.NoError(t, err)
	assert.True(t, found.CommitsLost)
	a, b := survivors(t, r.disk)
	assert.Equal(t, seven[:6], a)
	assert.Equal(t, []string{"pending"}, b)
}

func TestSalvageCanBeInterruptedAnywhere(t *testing.T) {
	r := populated(t)
	journal := r.files("journal/0*")
	run := func(fs afero.Fs, _ func(string)) error {
		_, err := salvage(fs)
		return err
	}
	var want []item
	report, err := faults.Explore(faults.Experiment{
		Setup: func(fs afero.Fs) error {
			var errs []error
			for _, path := range slices.Concat(r.sealedFiles(), r.files("journal/*")) {
				data, err := afero.ReadFile(r.fs, path)
				if path == journal[len(journal)-1] || path == r.files("swap/*")[0] {
					data[len(data)/2] ^= 1
				}
				errs = append(errs, err, afero.WriteReader(fs, path, bytes.NewReader(data)))
			}
			return errors.Join(errs...)
		},
		Workload: run, Recover: run, Kills: true, Limit: faults.Limit{States: 6},
		Check: func(fs afero.Fs, _ []string) error {
			opened, err := flow.Open(fs, tiny(new(time.Unix(1e9, 0))))
			if err != nil {
				return err
			}
			got, err := list(opened, "a")
			if want == nil {
				want = got
			}
			if err == nil && (len(got) < 4 || !slices.Equal(got, want)) {
				err = fmt.Errorf("the queue has %v, and not %v", got, want)
			}
			return errors.Join(err, opened.Close())
		},
	})
	require.NoError(t, err)
	require.NoError(t, report.Err())
}
