package faults_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/gen"
	"github.com/leanovate/gopter/prop"
	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/faults"
)

// A workload is a list of numbers that each decode to a step. Steps that cannot
// apply fail harmlessly, so every sublist is a workload too.
type workload []uint32

var (
	workloadFiles = []string{"/a", "/a", "/b", "/d/a", "/e/a", "/d/e/a"}
	workloadDirs  = []string{"/d", "/e", "/d/e", "/e/d"}
	workloadSizes = []int{0, 1, 3, 511, 512, 600, 4090, 4100}
)

const (
	failingSync = 17
	stepKinds   = 23
)

func (w workload) run(opts faults.Options) *faults.Disk {
	disk := faults.New(opts)
	p := disk.Process(faults.ProcessOptions{})
	_ = p.Mkdir("/d", 0o755)
	_ = afero.WriteFile(p, "/a", bytes.Repeat([]byte("A"), 700), 0o644)
	disk.Sync()
	for i, code := range w {
		step(disk, p, code, byte('a'+i%26))
	}
	return disk
}

func step(disk *faults.Disk, p *faults.FS, code uint32, letter byte) {
	take := func(n int) int {
		digit := int(code % uint32(n))
		code /= uint32(n)
		return digit
	}
	from := func(names []string) string { return names[take(len(names))] }
	size := func() int { return workloadSizes[take(len(workloadSizes))] }
	with := func(name string, flag int, use func(afero.File)) {
		if f, err := p.OpenFile(name, flag, 0o644); err == nil {
			use(f)
			_ = f.Close()
		}
	}
	text := func() []byte { return bytes.Repeat([]byte{letter}, size()) }
	sync := func(f afero.File) { _ = f.Sync() }
	switch take(stepKinds) {
	case 0, 1, 2:
		with(from(workloadFiles), os.O_WRONLY|os.O_CREATE|os.O_APPEND, func(f afero.File) { _, _ = f.Write(text()) })
	case 3, 4:
		with(from(workloadFiles), os.O_WRONLY, func(f afero.File) { _, _ = f.WriteAt(text(), int64(size())) })
	case 5, 6:
		with(from(workloadFiles), os.O_WRONLY, func(f afero.File) { _ = f.Truncate(int64(size())) })
	case 7, 8:
		_ = p.Rename(from(workloadFiles), from(workloadFiles))
	case 9:
		_ = p.Rename(from(workloadDirs), from(workloadDirs))
	case 10:
		_ = p.Remove(from(slices.Concat(workloadFiles, workloadDirs)))
	case 11:
		_ = p.Mkdir(from(workloadDirs), 0o755)
	case 12:
		_ = p.Link(from(workloadFiles), from(workloadFiles))
	case 13:
		with(from(workloadFiles), os.O_RDONLY, sync)
	case 14:
		with(path.Dir(from(workloadFiles)), os.O_RDONLY, sync)
	case 15:
		_, _ = p.Open(from(workloadFiles))
	case 16:
		_ = p.Chmod(from(workloadFiles), 0o600|fs.FileMode(take(8)))
	case 18:
		with(from(workloadFiles), os.O_RDONLY, func(f afero.File) { _ = f.(*faults.File).SyncData() })
	case 19:
		with(from(workloadFiles), os.O_WRONLY|os.O_APPEND|syscall.O_DSYNC, func(f afero.File) { _, _ = f.Write(text()) })
	case 20, 21:
		with(from(workloadFiles), os.O_WRONLY|[]int{os.O_SYNC, syscall.O_DSYNC}[take(2)], func(f afero.File) { _, _ = f.WriteAt(text(), int64(size())) })
	case 22:
		with(from(workloadFiles), os.O_WRONLY, func(f afero.File) {
			_ = f.(*faults.File).Fallocate([]uint32{0, keepSize, punchHole, zeroRange}[take(4)], int64(size()), int64(size()))
		})
	case failingSync:
		fault := disk.Inject(faults.Rule{Op: faults.OpSync, FailedSync: faults.FailedSync(take(2))})
		with(from(workloadFiles), os.O_RDONLY, sync)
		fault.Heal()
	}
}

// forWorkloads checks a property of random workloads under every profile.
func forWorkloads(t *testing.T, runs int, holds func(workload, faults.Profile) error) {
	t.Helper()
	parameters := gopter.DefaultTestParametersWithSeed(1)
	parameters.MinSuccessfulTests, parameters.MaxSize = runs, 24
	properties := gopter.NewProperties(parameters)
	for _, profile := range faults.Profiles() {
		properties.Property(profile.Name, prop.ForAll(func(codes []uint32) string {
			if err := holds(codes, profile); err != nil {
				return err.Error()
			}
			return ""
		}, gen.SliceOf(gen.UInt32())))
	}
	properties.TestingRun(t, gopter.NewFormatedReporter(false, 120, t.Output()))
}

// forStates checks a property of some states of each workload's end.
func forStates(t *testing.T, holds func(workload, faults.Profile, *faults.Crash, *faults.State) error) {
	t.Helper()
	forWorkloads(t, 150, func(w workload, profile faults.Profile) error {
		crash := w.run(faults.Options{Profile: profile}).Crash()
		states, _ := crash.States(faults.Limit{States: 12})
		for seed := range uint64(6) {
			states = append(states, w.run(faults.Options{Profile: profile, Choices: faults.NewChoices(faults.Seeded(seed))}).PowerLoss())
		}
		for _, state := range states {
			if err := holds(w, profile, crash, state); err != nil {
				return fmt.Errorf("%w\nstate: %s\nchoices: %v", err, sketch(state.List()), state.Choices())
			}
		}
		return nil
	})
}

func listOf(disk *faults.Disk) faults.Listing {
	listing, err := faults.List(disk.Process(faults.ProcessOptions{Exempt: true}), "/")
	if err != nil {
		return faults.Listing{"/unreadable": {Data: err.Error()}}
	}
	return listing
}

func TestSavedChoicesRebuildTheState(t *testing.T) {
	forStates(t, func(w workload, profile faults.Profile, _ *faults.Crash, state *faults.State) error {
		choices := faults.NewChoices(faults.Saved(state.Choices(), faults.Benign()))
		disk := w.run(faults.Options{Profile: profile, Choices: choices})
		switch again := disk.PowerLoss(); {
		case again.Digest() != state.Digest() || !maps.Equal(listOf(disk), state.List()):
			return fmt.Errorf("replay gave %s", sketch(again.List()))
		case !slices.Equal(choices.Made(), state.Choices()):
			return fmt.Errorf("replay chose %v", choices.Made())
		case slices.ContainsFunc(choices.Made(), func(c faults.Choice) bool { return c.Nth != 0 || !strings.HasPrefix(c.Label, "power-loss-1 ") }):
			return errors.New("a label is repeated or lacks its prefix")
		}
		return nil
	})
}

func TestProfilesNest(t *testing.T) {
	forStates(t, func(w workload, profile faults.Profile, _ *faults.Crash, state *faults.State) error {
		// A journal flushes other files early, so a later failed sync has less to lose.
		if profile == faults.Journal && slices.ContainsFunc(w, func(code uint32) bool { return code%stepKinds == failingSync }) {
			return nil
		}
		for _, harsher := range faults.Profiles()[slices.Index(faults.Profiles(), profile):] {
			match, legal := w.run(faults.Options{Profile: harsher}).Crash().Match(state.List())
			if !legal {
				return fmt.Errorf("%s forbids it", harsher)
			}
			if !harsher.Garbage && !maps.Equal(match.List(), state.List()) {
				return fmt.Errorf("%s matched it with %s", harsher, sketch(match.List()))
			}
		}
		return nil
	})
}

func TestMatchAgreesWithEnumeration(t *testing.T) {
	forWorkloads(t, 200, func(w workload, profile faults.Profile) error {
		// Without garbage, which matches anything, the two must agree exactly.
		profile.Garbage, profile.UnsafeSectors = false, false
		crash := w.run(faults.Options{Profile: profile}).Crash()
		states, coverage := crash.States(faults.Limit{States: 60})
		if !coverage.Exhaustive {
			return nil
		}
		harsher, _ := w.run(faults.Options{Profile: faults.Hostile}).Crash().States(faults.Limit{States: 30})
		for _, candidate := range harsher {
			want := candidate.List()
			listed := slices.ContainsFunc(states, func(s *faults.State) bool { return maps.Equal(s.List(), want) })
			if _, matched := crash.Match(want); matched != listed {
				return fmt.Errorf("%s: matched %t, enumerated %t", sketch(want), matched, listed)
			}
		}
		return nil
	})
}

func TestEveryStateIsASoundFilesystem(t *testing.T) {
	forStates(t, func(_ workload, _ faults.Profile, _ *faults.Crash, state *faults.State) error {
		disk := state.Boot(faults.Options{})
		p := disk.Process(faults.ProcessOptions{Exempt: true})
		owners, names := map[uint64]uint64{}, map[uint64]uint64{}
		var files []*faults.FileInfo
		for name := range state.List() {
			stat, err := p.Stat(name)
			if err != nil {
				return err
			}
			info := stat.(*faults.FileInfo)
			if owner, taken := owners[sys(info).Ino]; taken && (owner != info.Identity() || info.IsDir()) {
				return fmt.Errorf("%s shares its inode number", name)
			}
			owners[sys(info).Ino] = info.Identity()
			if names[info.Identity()]++; !info.IsDir() && names[info.Identity()] == 1 {
				files = append(files, info)
			}
		}
		for _, info := range files {
			if fmt.Sprint(sys(info).Nlink) != fmt.Sprint(names[info.Identity()]) {
				return fmt.Errorf("%s has the wrong link count", info.Name())
			}
		}
		for name := range state.List() {
			if err := p.RemoveAll(name); err != nil {
				return err
			}
		}
		if disk.Used() != 0 {
			return fmt.Errorf("%d bytes are used with no file left", disk.Used())
		}
		return nil
	})
}

func TestEveryDifferenceIsExplained(t *testing.T) {
	forStates(t, func(w workload, profile faults.Profile, _ *faults.Crash, state *faults.State) error {
		differs := !maps.Equal(state.List(), listOf(w.run(faults.Options{Profile: profile})))
		switch lost, kinds := state.Lost(), state.Kinds(); {
		case differs && (len(lost) == 0 || len(kinds) == 0):
			return fmt.Errorf("it differs from the live tree, with losses %v and kinds %v", lost, kinds)
		case len(state.Choices()) == 0 && len(lost) > 0 && !slices.Equal(kinds, []faults.Kind{faults.LostToFailedSync}):
			return fmt.Errorf("the benign state lost %v", lost)
		}
		return nil
	})
}

func TestBenignPowerLossKeepsAllThatWasFlushed(t *testing.T) {
	forWorkloads(t, 300, func(w workload, profile faults.Profile) error {
		disk := w.run(faults.Options{Profile: profile})
		crash := disk.Crash()
		disk.Evict()
		want := listOf(disk)
		disk.Sync()
		if states, coverage := disk.Crash().States(faults.Limit{}); coverage.States != 1 || !maps.Equal(states[0].List(), want) {
			return fmt.Errorf("a synced disk has %s", coverage)
		}
		if got := crash.AfterKill(faults.Options{}).PowerLoss(); got.Digest() != disk.PowerLoss().Digest() {
			return fmt.Errorf("got %s, want %s", sketch(got.List()), sketch(want))
		}
		return nil
	})
}

func TestExhaustiveMeansThatNoStateIsMissing(t *testing.T) {
	forWorkloads(t, 150, func(w workload, profile faults.Profile) error {
		const limit = 40
		crash := w.run(faults.Options{Profile: profile}).Crash()
		states, coverage := crash.States(faults.Limit{States: limit})
		digests := map[uint64]bool{}
		for _, state := range states {
			digests[state.Digest()] = true
		}
		if len(digests) != len(states) || len(states) > limit || coverage.States != len(states) {
			return fmt.Errorf("%d distinct of %d returned, for %s", len(digests), len(states), coverage)
		}
		for seed := uint64(0); coverage.Exhaustive && seed < 20; seed++ {
			state := crash.AfterKill(faults.Options{Choices: faults.NewChoices(faults.Seeded(seed))}).PowerLoss()
			// The kill frees open deleted files, which changes what stale bytes hold.
			if !digests[state.Digest()] && !slices.Contains(state.Kinds(), faults.StaleBytes) {
				return fmt.Errorf("%s is missing", sketch(state.List()))
			}
		}
		return nil
	})
}

// Whatever is pending around it, a synchronous write across two pages is there after
// every power loss.
func TestASynchronousWriteSurvives(t *testing.T) {
	forWorkloads(t, 150, func(w workload, profile faults.Profile) error {
		disk := w.run(faults.Options{Profile: profile})
		p, at := disk.Process(faults.ProcessOptions{}), int64(4094+len(w)/4%2*4096)
		f, err := p.OpenFile("/a", os.O_WRONLY|os.O_CREATE|syscall.O_DSYNC, 0o644)
		if err != nil {
			return err
		}
		root, _ := p.Open("/")
		if err := errors.Join(root.Sync(), second(f.WriteAt([]byte("SAVED"), at))); err != nil {
			return err
		}
		if len(w)%2 == 1 {
			disk.Inject(faults.Rule{Op: faults.OpSync, FailedSync: faults.FailedSync(len(w) / 2 % 2)})
			_ = f.Sync() // It fails, and loses only what was not saved.
		}
		states, _ := disk.Crash().States(faults.Limit{States: 20})
		for _, state := range states {
			if data := state.List()["/a"].Data; !strings.HasPrefix(data[min(int(at), len(data)):], "SAVED") {
				return fmt.Errorf("it is missing at %d from %s", at, sketch(state.List()))
			}
		}
		return nil
	})
}

func TestACrashIsUntouchedByLaterCalls(t *testing.T) {
	forWorkloads(t, 150, func(w workload, profile faults.Profile) error {
		before, after := w[:len(w)/2], w[len(w)/2:]
		disk := before.run(faults.Options{Profile: profile})
		crash := disk.Crash()
		for _, d := range []*faults.Disk{disk, crash.AfterKill(faults.Options{})} {
			p := d.Process(faults.ProcessOptions{})
			for _, code := range after {
				step(d, p, code, 'Z')
			}
		}
		got, _ := crash.States(faults.Limit{States: 10})
		want, _ := before.run(faults.Options{Profile: profile}).Crash().States(faults.Limit{States: 10})
		if !slices.EqualFunc(got, want, func(a, b *faults.State) bool { return maps.Equal(a.List(), b.List()) }) {
			return errors.New("the snapshot changed")
		}
		return nil
	})
}
