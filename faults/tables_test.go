package faults

import (
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"
)

func TestAnIDTableIsAMapWhoseForksStandStill(t *testing.T) {
	type snapshot struct {
		table idTable[int]
		want  map[identity]*int
	}
	random := rand.New(rand.NewPCG(1, 0))
	now := snapshot{idTable[int]{}.fork(), map[identity]*int{}}
	var taken []snapshot
	for step := range 3000 {
		id := identity(random.Uint64N(2 << random.IntN(1+step/200)))
		if random.IntN(2) == 0 {
			require.Equal(t, now.want[id], now.table.set(id, &step))
			now.want[id] = &step
		} else {
			require.Equal(t, now.want[id], now.table.remove(id))
			delete(now.want, id)
		}
		if step%50 == 0 {
			taken, now = append(taken, now), snapshot{now.table.fork(), maps.Clone(now.want)}
		}
	}
	for _, s := range taken {
		var order []identity
		for id, value := range s.table.all {
			require.Same(t, s.want[id], value)
			require.Same(t, value, s.table.get(id))
			order = append(order, id)
		}
		require.Equal(t, slices.Sorted(maps.Keys(s.want)), order)
		require.Nil(t, s.table.get(1<<63))
	}
}

func TestEntriesAreAMapWhoseForksStandStillHoweverMany(t *testing.T) {
	type snapshot struct {
		entries entries
		want    map[string]identity
	}
	random := rand.New(rand.NewPCG(1, 0))
	now := snapshot{want: map[string]identity{}}
	var taken []snapshot
	for step := range 600 {
		name, id := strconv.Itoa(random.IntN(1+step/5)), identity(random.IntN(3))
		require.Equal(t, now.want[name], now.entries.set(name, id))
		if now.want[name] = id; id == 0 {
			delete(now.want, name)
		}
		if step%7 == 0 {
			taken, now = append(taken, now), snapshot{now.entries.fork(), maps.Clone(now.want)}
		}
	}
	require.True(t, now.entries.areMany())
	for _, s := range taken {
		names := slices.Sorted(maps.Keys(s.want))
		require.Equal(t, s.want, maps.Collect(s.entries.all))
		require.Equal(t, len(names), s.entries.len())
		for i, first := range names {
			var rest []string
			s.entries.from(first, func(name string, _ identity) bool {
				rest = append(rest, name)
				return true
			})
			require.Equal(t, names[i:], rest)
			require.Equal(t, s.want[first], s.entries.get(first))
		}
	}
}

func TestTheIndexOfPendingNamesChangesNothing(t *testing.T) {
	play := func(seed uint64, indexed bool) (needs [][]int, digest uint64, hadIndex bool) {
		random, disk := rand.New(rand.NewPCG(seed, 0)), New(Options{})
		fs := disk.Process(ProcessOptions{})
		name := func() string {
			return []string{"/", "/0/", "/1/", "/0/1/"}[random.IntN(4)] + strconv.Itoa(random.IntN(6))
		}
		for range 600 {
			if !indexed {
				disk.index = nameIndex{}
			}
			// Many of these fail, which is as good a test.
			switch n := random.IntN(100); {
			case n < 25:
				_ = afero.WriteFile(fs, name(), []byte("x"), 0o644)
			case n < 40:
				_ = fs.Mkdir(name(), 0o755)
			case n < 60:
				_ = fs.Remove(name())
			case n < 80:
				_ = fs.Rename(name(), name())
			case n < 85:
				_ = fs.Link(name(), name())
			case n < 92:
				_ = fs.Chmod(name(), 0o700|os.FileMode(random.IntN(8)))
			case n < 96:
				disk.Crash()
			default:
				if file, err := fs.Open(name()); err == nil {
					require.NoError(t, errors.Join(file.Sync(), file.Close()))
				}
			}
			if last := len(disk.names) - 1; last >= 0 {
				needs = append(needs, disk.names[last].needs)
			}
			digest, hadIndex = mix(digest, disk.Digest()), hadIndex || disk.index.changes != nil
		}
		return needs, digest, hadIndex
	}
	for seed := range uint64(20) {
		wantNeeds, wantDigest, _ := play(seed, false)
		needs, digest, hadIndex := play(seed, true)
		require.True(t, hadIndex)
		require.Equal(t, wantNeeds, needs)
		require.Equal(t, wantDigest, digest)
	}
}
