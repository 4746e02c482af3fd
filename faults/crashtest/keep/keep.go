// Package keep judges crash states for a command that comes with no check of its own.
//
// A state is bad if data that was there before the command is gone, under every name, and what
// takes its place in the finished run is not there whole. Old data is still there if any file
// holds it, or begins with it and the run did not rewrite it in place. What takes the place of an
// old file is the first of these:
//
//   - The final content of its path, or of its inode, unless that is empty. If it is the
//     beginning of the old data, as after a truncation, more may follow it.
//   - The data itself, if the finished run still has it, as after mv. Other old data that ends up
//     at its path, as when two files are swapped, then does not take its place.
//   - If the command read it, the files that the command wrote with a like name (a.gz for a).
//   - If the command read it, the files that were finished last before it went (tar and then rm).
//     If there are none, those written afterwards, unless they are far smaller than it or the
//     command read other old data that stays.
//
// A file with none of these was removed or emptied on purpose. A replacement counts under any
// name, so a whole temporary file will do, but the source of a copy will not. A symbolic link's
// data is its target, and a directory has none. The rule knows no format: a store that repairs
// its files needs a check that opens it.
//
// States are compared by digest, and no bytes are copied. [Wrecks] serves a user's own check, by
// showing whether it can fail at all. Its names may change from one release to the next.
package keep

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

// A Check judges the crash states of one recording. It is safe for concurrent use.
type Check struct {
	owed     []*oldFile
	old      int
	replaced int
	// finalPath has the inodes of the finished run. A loaded check has none, and goes by paths alone.
	finalPath map[uint64]string
	guessed   []*oldFile
}

// An oldFile had data before the command ran.
type oldFile struct {
	file
	// links are all its paths.
	links []string
	// rewritten says that the run gave its inode other bytes, so that a tail is no append.
	rewritten bool
	// removed says that other files take its place.
	removed bool
	// Any one of the replacements will do in its place.
	replacements []*replacement
}

// A replacement is files of the finished run that together take an old file's place.
type replacement struct{ files []file }

// New works out what each old file may turn into. read holds the paths on the disk that the
// command read. The recording's first point is the set-up, and its last the finished run.
func New(recording faults.Recording, read map[string]bool) *Check {
	c := &Check{}
	if len(recording.Points) == 0 {
		return c
	}
	r := newRun(recording, read)
	c.finalPath = r.finalPath
	var vanished []*oldFile
	otherInput := false
	for _, old := range r.oldFiles() {
		c.old++
		kept := r.after.holds(old.file)
		final, _ := r.after.Inode(old.Identity)
		old.replacements, old.rewritten = r.inPlaceOf(old, kept), !kept && final.Data.Size() > 0
		switch {
		case kept || len(old.replacements) > 0:
			c.owed, otherInput = append(c.owed, old), otherInput || r.read[old.Identity]
			if r.disturbed(old) {
				c.replaced++
			}
		case r.read[old.Identity] && old.Mode.IsRegular():
			vanished = append(vanished, old)
		}
	}
	r.findSuccessors(vanished, otherInput)
	for _, old := range vanished {
		if len(old.replacements) > 0 {
			old.removed, c.guessed = true, append(c.guessed, old)
			c.replaced++
		}
	}
	c.owed = slices.Concat(c.guessed, c.owed)
	return c
}

// Old counts the files that had data before the command ran.
func (c *Check) Old() int { return c.old }

// Replaced counts the old files that the command rewrote, moved or turned into others.
func (c *Check) Replaced() int { return c.replaced }

// Guess tells, for the first of the removed files, which new ones were taken to replace it. It is
// empty if there was no need to guess.
func (c *Check) Guess() string {
	const mostShown = 3
	if len(c.guessed) == 0 {
		return ""
	}
	var names []string
	for _, f := range c.guessed[0].replacements[0].files {
		names = append(names, shown(f.path))
	}
	if slices.Sort(names); len(names) > mostShown {
		names = append(names[:mostShown], fmt.Sprintf("and %d more", len(names)-mostShown))
	}
	return fmt.Sprintf("%s is replaced by %s", shown(c.guessed[0].path), strings.Join(names, ", "))
}

// Judge fails a disk with one line about the first old file that is lost, if any is. Names in it
// are quoted if they need to be, and lack their first directory, which is the command's own.
func (c *Check) Judge(disk *faults.Disk) search.Outcome {
	old, s := c.firstLost(disk)
	if old == nil {
		return search.Outcome{}
	}
	instead := old.file
	if len(old.replacements) > 0 {
		r := old.replacements[0]
		missing := slices.DeleteFunc(slices.Clone(r.files), func(f file) bool { return c.isThere(f, s) })
		instead = slices.MinFunc(missing, func(a, b file) int { return strings.Compare(a.path, b.path) })
	}
	outcome := search.Outcome{Failure: fmt.Sprintf("the old data of %s (%s) is gone, and %s", shown(old.path), bytesIn(old.Data), s.describe(instead))}
	if old.removed {
		// A command that overwrites its output must not hide that it can lose its input.
		outcome.Symptom = 1
	}
	return outcome
}

// isThere reports whether a state has a file of the finished run whole: at its path, or in its own
// inode or a temporary one. The same bytes in another file of the finished run belong to that file.
func (c *Check) isThere(f file, s *state) bool {
	if n, ok := s.File(f.path); ok && digestOf(n) == digestOf(f.Inode) {
		return true
	}
	return c.finalPath != nil && (s.hasInPlace(f) || slices.ContainsFunc(s.inodesWith(f), func(id uint64) bool { return c.finalPath[id] == "" }))
}

func (c *Check) firstLost(disk *faults.Disk) (*oldFile, *state) {
	s := &state{Crash: disk.Crash()}
	// Thousands of old files may share a replacement that has thousands of pieces.
	answers := map[*replacement]bool{}
	whole := func(r *replacement) bool {
		if _, known := answers[r]; !known {
			answers[r] = !slices.ContainsFunc(r.files, func(f file) bool { return !c.isThere(f, s) })
		}
		return answers[r]
	}
	for _, old := range c.owed {
		// A file that is cut short on purpose may lose its tail before it loses its size.
		cut := func(r *replacement) bool {
			now, _ := s.File(r.files[0].path)
			return len(r.files) == 1 && begins(old.Inode, r.files[0].Inode) && begins(now, r.files[0].Inode)
		}
		inPlace, anywhere := s.holdsInPlace, s.holds
		if old.rewritten {
			inPlace, anywhere = s.hasInPlace, s.has
		}
		// The first two tests answer for nearly every file, without a walk of the state.
		if !inPlace(old.file) && !slices.ContainsFunc(old.replacements, whole) && !anywhere(old.file) && !slices.ContainsFunc(old.replacements, cut) {
			return old, s
		}
	}
	return nil, s
}

// describe says what the state has where it should have want.
func (s *state) describe(want file) string {
	name := shown(want.path)
	got, found := s.File(want.path)
	switch size := got.Data.Size(); {
	case !found:
		return name + " is missing"
	case got.Mode.Type() != want.Mode.Type():
		return name + " is another kind of file"
	case size == 0:
		return name + " is empty"
	case want.Data.HasPrefix(got.Data):
		return fmt.Sprintf("%s has only %d of its %s", name, size, bytesIn(want.Data))
	case size == want.Data.Size():
		return name + " has the right size and the wrong bytes"
	}
	return fmt.Sprintf("%s has %s that differ from the %d it should have", name, bytesIn(got.Data), want.Data.Size())
}

func bytesIn(data faults.Data) string {
	if data.Size() == 1 {
		return "1 byte"
	}
	return fmt.Sprintf("%d bytes", data.Size())
}

func shown(name string) string {
	if _, inside, ok := strings.Cut(name[1:], "/"); ok {
		name = inside
	}
	if quoted := fmt.Sprintf("%q", name); len(quoted) != len(name)+2 {
		return quoted
	}
	return name
}
