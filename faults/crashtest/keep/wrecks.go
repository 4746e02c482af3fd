package keep

import (
	"cmp"
	"iter"
	"maps"
	"path"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
)

const (
	// singles is how many files are damaged one at a time.
	singles = 3
	// garbledRun and garbledRuns bound what is overwritten in one file, so that the rest is shared.
	garbledRun, garbledRuns = 16 << 10, 16
)

// Wrecks yields up to fourteen wrong outcomes of a recorded run. A check that passes them all, when
// it is told that every promise was made, cannot fail. They are: the set-up, nothing at all, every
// file emptied, every file garbled, the largest changed files missing, cut and garbled one at a
// time, and every name that ever existed at once. Directories at the top of the disk always stay.
// The disks have the default clock: boot them anew with [faults.Crash.AfterKill] for another.
func Wrecks(recording faults.Recording) iter.Seq[*faults.Disk] {
	return func(yield func(*faults.Disk) bool) {
		points := recording.Points
		if len(points) == 0 || !yield(points[0].Crash.AfterKill(faults.Options{})) {
			return
		}
		final := maps.Collect(points[len(points)-1].Crash.Files())
		all := func(faults.Inode) bool { return true }
		wrecks := []func() tree{
			func() tree {
				return tree(final).without(func(name string, n faults.Inode) bool { return path.Dir(name) != "/" || !n.Mode.IsDir() })
			},
			func() tree { return tree(final).damaged(all, func(faults.Data) faults.Data { return faults.Data{} }) },
			func() tree { return tree(final).damaged(all, garbled) },
		}
		for _, id := range tree(final).mostAtStake(points[0].Crash) {
			one := func(n faults.Inode) bool { return n.Identity == id }
			wrecks = append(wrecks,
				func() tree { return tree(final).without(func(_ string, n faults.Inode) bool { return one(n) }) },
				func() tree {
					return tree(final).damaged(one, func(d faults.Data) faults.Data { return d.Resized(d.Size() / 2) })
				},
				func() tree { return tree(final).damaged(one, garbled) })
		}
		for _, wreck := range append(wrecks, func() tree { return tree(final).withEveryName(points) }) {
			// Only a disk that has had many millions of files cannot be built.
			if disk, err := faults.Build(wreck().inOrder, faults.Options{}); err == nil && !yield(disk) {
				return
			}
		}
	}
}

// A tree is the files of a disk, by path. Its methods return changed copies.
type tree map[string]faults.Inode

// inOrder leaves out whatever has lost its directory.
func (t tree) inOrder(yield func(string, faults.Inode) bool) {
	dirs := map[string]bool{"/": true}
	for _, name := range slices.Sorted(maps.Keys(t)) {
		if !dirs[path.Dir(name)] {
			continue
		}
		if dirs[name] = t[name].Mode.IsDir(); !yield(name, t[name]) {
			return
		}
	}
}

func (t tree) without(gone func(string, faults.Inode) bool) tree {
	t = maps.Clone(t)
	maps.DeleteFunc(t, gone)
	return t
}

func (t tree) damaged(hit func(faults.Inode) bool, damage func(faults.Data) faults.Data) tree {
	t = maps.Clone(t)
	for name, n := range t {
		if n.Mode.IsRegular() && hit(n) {
			n.Data = damage(n.Data)
			t[name] = n
		}
	}
	return t
}

func garbled(d faults.Data) faults.Data {
	for at := int64(0); at < d.Size(); at += max(garbledRun, d.Size()/garbledRuns) {
		run := d.Bytes(at, min(at+garbledRun, d.Size()))
		for i := range run {
			run[i] ^= 0xa5
		}
		d = d.Written(at, run)
	}
	return d
}

// mostAtStake returns the identities of the largest files, those that the run changed first.
func (t tree) mostAtStake(before *faults.Crash) (ids []uint64) {
	var changed, same []faults.Inode
	for _, n := range t {
		if was, _ := before.Inode(n.Identity); !n.Mode.IsRegular() || n.Data.Size() == 0 {
			continue
		} else if digestOf(was) == digestOf(n) {
			same = append(same, n)
		} else {
			changed = append(changed, n)
		}
	}
	for _, files := range [][]faults.Inode{changed, same} {
		slices.SortFunc(files, func(a, b faults.Inode) int {
			return cmp.Or(cmp.Compare(b.Data.Size(), a.Data.Size()), cmp.Compare(a.Identity, b.Identity))
		})
		for _, n := range files {
			ids = append(ids, n.Identity)
		}
	}
	ids = slices.Compact(ids)
	return ids[:min(singles, len(ids))]
}

// withEveryName brings back each name that was removed or renamed, as a file of its own.
func (t tree) withEveryName(points []faults.Point) tree {
	t = maps.Clone(t)
	var last uint64
	for _, n := range t {
		last = max(last, n.Identity, n.Number)
	}
	for _, point := range points {
		name := point.Next.Path
		if _, taken := t[name]; taken || point.Next.Op != faults.OpRemove && point.Next.Op != faults.OpRename {
			continue
		}
		if n, ok := point.Crash.File(name); ok {
			last++
			n.Identity, n.Number = last, last
			t[name] = n
		}
	}
	return t
}
