package keep

import (
	"maps"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/faults"
)

// A run is what a recording shows of the fate of its files.
type run struct {
	points        []faults.Point
	before, after *state
	// read, written and truncated hold identities.
	read, written, truncated map[uint64]bool
	// finalPath has one path for each inode of the finished run.
	finalPath map[uint64]string
	// arrived has a file of the finished run for each content that is at a new path.
	arrived map[digest]file
}

func newRun(recording faults.Recording, read map[string]bool) *run {
	points := recording.Points
	r := &run{
		points: points, before: &state{Crash: points[0].Crash}, after: &state{Crash: points[len(points)-1].Crash},
		read: map[uint64]bool{}, written: map[uint64]bool{}, truncated: map[uint64]bool{}, finalPath: map[uint64]string{},
		arrived: map[digest]file{},
	}
	note := func(set map[uint64]bool, at *faults.Crash, name string) {
		if n, ok := at.File(name); ok {
			set[n.Identity] = true
		}
	}
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(read)), func(name string) bool { return !read[name] })
	for _, name := range paths {
		note(r.read, r.before.Crash, name)
	}
	for i, point := range points[:len(points)-1] {
		switch call := point.Next; {
		case call.Op == faults.OpWrite:
			note(r.written, point.Crash, call.Path)
		case call.Op == faults.OpTruncate || call.Op == faults.OpCreate:
			// An open that may create a file may also empty it.
			was, _ := point.Crash.File(call.Path)
			if now, _ := points[i+1].Crash.Inode(was.Identity); now.Data.Size() < was.Data.Size() {
				r.truncated[was.Identity] = true
			}
		case call.NewPath != "":
			// A file may have been read under a later name of its own, or of its directory.
			if read[call.NewPath] {
				note(r.read, points[i+1].Crash, call.NewPath)
			}
			below := call.NewPath + "/"
			for j, _ := slices.BinarySearch(paths, below); j < len(paths) && strings.HasPrefix(paths[j], below); j++ {
				note(r.read, points[i+1].Crash, paths[j])
			}
		}
	}
	for name, n := range r.after.Files() {
		r.finalPath[n.Identity] = name
		if was, _ := r.before.File(name); was.Identity != n.Identity || digestOf(was) != digestOf(n) {
			r.arrived[digestOf(n)] = file{name, n}
		}
	}
	return r
}

func (r *run) oldFiles() (files []*oldFile) {
	byIdentity := map[uint64]*oldFile{}
	for name, n := range r.before.Files() {
		if n.Data.Size() == 0 {
			continue
		}
		if byIdentity[n.Identity] == nil {
			byIdentity[n.Identity] = &oldFile{file: file{name, n}}
			files = append(files, byIdentity[n.Identity])
		}
		old := byIdentity[n.Identity]
		old.links = append(old.links, name)
	}
	return files
}

// inPlaceOf returns what the finished run has at the old file's paths, and in its inode, or
// else the file that its data has moved to.
func (r *run) inPlaceOf(old *oldFile, kept bool) (found []*replacement) {
	paths := old.links
	if moved, ok := r.finalPath[old.Identity]; ok && !slices.Contains(paths, moved) {
		paths = append(slices.Clip(paths), moved)
	}
	for _, name := range paths {
		n, _ := r.after.File(name)
		// When files change places, each one's successor was there all along and would excuse any loss.
		if n.Data.Size() > 0 && (!kept || !r.before.has(file{name, n})) {
			found = append(found, &replacement{[]file{{name, n}}})
		}
	}
	if moved, ok := r.arrived[digestOf(old.Inode)]; ok && len(found) == 0 {
		return []*replacement{{files: []file{moved}}}
	}
	return found
}

// disturbed reports whether the command did more to an old file than append to it.
func (r *run) disturbed(old *oldFile) bool {
	return r.truncated[old.Identity] || slices.ContainsFunc(old.links, func(name string) bool {
		n, _ := r.after.File(name)
		return n.Identity != old.Identity || !begins(n, old.Inode) || r.written[n.Identity] && n.Data.Size() == old.Data.Size()
	})
}
