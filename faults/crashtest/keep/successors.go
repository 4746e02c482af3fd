package keep

import (
	"cmp"
	"iter"
	"path"
	"slices"
	"sort"
	"strings"
)

// minorShare is how many times smaller than the largest candidate a file is when it is taken for
// a log or a checksum, and not for the data.
const minorShare = 8

// A newFile holds bytes that the command made.
type newFile struct {
	file
	// finished is the first point at which it had them all.
	finished int
}

// findSuccessors gives replacements to files that the command read and then removed or emptied.
// otherInput says that it also read old data that stays, from which its new files may have come.
func (r *run) findSuccessors(vanished []*oldFile, otherInput bool) {
	if len(vanished) == 0 {
		return
	}
	written := r.newFiles()
	alike := byLikeness(vanished, written)
	// A like name does not make a checksum the data, if far more was written that no other file accounts for.
	claimed := map[string]bool{}
	for _, files := range alike {
		for _, f := range files {
			claimed[f.path] = true
		}
	}
	claimedByName := func(f file) bool { return claimed[f.path] }
	went := map[*oldFile]int{}
	for _, old := range vanished {
		went[old] = sort.Search(len(r.points), func(i int) bool {
			return !(&state{Crash: r.points[i].Crash}).holdsInPlace(old.file)
		})
	}
	slices.SortStableFunc(vanished, func(a, b *oldFile) int { return went[a] - went[b] })

	// latest is the last batch of files that were finished between two removals. Before there is
	// one, a file has gone ahead of whatever stands for it.
	latest, found := major(written), false
	for _, old := range vanished {
		n := finishedBy(written, went[old])
		if batch := major(written[:n]); n > 0 && (!found || largest(batch.files) > largest(latest.files)/minorShare) {
			latest, found = batch, true
		}
		written = written[n:]
		named := major(alike[old][:cmp.Or(finishedBy(alike[old], went[old]), len(alike[old]))])
		switch size := largest(latest.files); {
		case len(named.files) > 0 && (!found || largest(named.files) >= size/minorShare || slices.ContainsFunc(latest.files, claimedByName)):
			old.replacements = []*replacement{named}
		case size > 0 && (found || !otherInput && size >= old.Data.Size()/minorShare):
			old.replacements = []*replacement{latest}
		}
	}
}

// newFiles returns them in the order in which they were finished.
func (r *run) newFiles() (files []newFile) {
	for name, n := range r.after.Files() {
		if !n.Mode.IsRegular() || n.Data.Size() == 0 || r.finalPath[n.Identity] != name || r.before.has(file{name, n}) {
			continue
		}
		files = append(files, newFile{file{name, n}, sort.Search(len(r.points), func(i int) bool {
			then, _ := r.points[i].Crash.Inode(n.Identity)
			return digestOf(then) == digestOf(n)
		})})
	}
	slices.SortStableFunc(files, func(a, b newFile) int { return a.finished - b.finished })
	return files
}

func finishedBy(files []newFile, point int) int {
	return sort.Search(len(files), func(i int) bool { return files[i].finished > point })
}

func major(candidates []newFile) *replacement {
	var files []file
	for _, f := range candidates {
		files = append(files, f.file)
	}
	least := largest(files) / minorShare
	// The last of a series of pieces may be of any size.
	series := map[string]bool{}
	for _, f := range files {
		series[f.path[:len(f.path)-1]] = series[f.path[:len(f.path)-1]] || f.Data.Size() >= least
	}
	return &replacement{files: slices.DeleteFunc(files, func(f file) bool { return !series[f.path[:len(f.path)-1]] })}
}

func largest(files []file) (size int64) {
	for _, f := range files {
		size = max(size, f.Data.Size())
	}
	return size
}

// byLikeness gives each new file to the old ones whose names are most like its own, and leaves each
// old file the closest of those. So a.1.gz stands for a.1 and not for a.
func byLikeness(vanished []*oldFile, written []newFile) map[*oldFile][]newFile {
	byStem := map[string]*closest[*oldFile]{}
	for _, old := range vanished {
		for _, name := range old.links {
			for stem, distance := range stems(name) {
				if byStem[stem] == nil {
					byStem[stem] = &closest[*oldFile]{}
				}
				byStem[stem].offer(old, distance)
			}
		}
	}
	given := map[*oldFile]*closest[newFile]{}
	for _, f := range written {
		for stem, distance := range stems(f.path) {
			// A name that several old files share tells nothing, as index does in a tree of pages.
			olds := byStem[stem]
			if olds == nil {
				continue
			}
			if old := olds.items[0]; len(olds.items) == 1 {
				given[old] = cmp.Or(given[old], &closest[newFile]{})
				given[old].offer(f, distance+olds.distance)
			}
			break
		}
	}
	alike := map[*oldFile][]newFile{}
	for old, files := range given {
		alike[old] = files.items
	}
	return alike
}

// closest keeps the items that were offered at the least distance.
type closest[T any] struct {
	items    []T
	distance int
}

func (c *closest[T]) offer(item T, distance int) {
	switch {
	case len(c.items) == 0 || distance < c.distance:
		c.items, c.distance = []T{item}, distance
	case distance == c.distance:
		c.items = append(c.items, item)
	}
}

// stems yields a path with ever fewer of its extensions and then of its leading directories, and
// how far each is from the path. Another directory is further than any number of extensions.
func stems(name string) iter.Seq2[string, int] {
	const perDirectory = 256
	return func(yield func(string, int) bool) {
		for far, more := 0, true; more; far += perDirectory {
			for stem, distance := name, far; ; distance++ {
				if !yield(stem, distance) {
					return
				}
				extension := path.Ext(stem)
				if extension == "" || extension == path.Base(stem) {
					break
				}
				stem = strings.TrimSuffix(stem, extension)
			}
			_, name, more = strings.Cut(name, "/")
		}
	}
}
