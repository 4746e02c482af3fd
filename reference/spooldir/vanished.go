package spooldir

import (
	"maps"
	"slices"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

// findVanished finds out what became of the files that a listing did not show under
// their names: each was renamed, or removed by someone else.
func (s *Source) findVanished(found *listing) {
	var unseen []*entry
	var unfinished uint64
	for _, e := range s.entries {
		if e.scan != s.scans && !e.retiring {
			unseen = append(unseen, e)
		}
		if e.unfinished != "" {
			unfinished++
		}
	}
	s.counts.unfinished.Store(unfinished)
	slices.SortFunc(unseen, byName)
	vanished := slices.DeleteFunc(unseen, func(e *entry) bool {
		// An empty directory that is another one is the mount point of the real one.
		if found.names == 0 && e.dir != 0 && e.dir != s.dir {
			return true
		}
		// A listing also misses what a filter hides and what an error kept from it.
		_, err := s.fs.Stat(s.path(e.name))
		return !identity.Absent(err)
	})
	renamed := s.findRenamed(slices.Concat(vanished, found.displaced), found.files)
	vanished = slices.DeleteFunc(vanished, func(e *entry) bool { return s.parked[e] != nil || renamed[e] != "" })
	movers := slices.SortedFunc(maps.Keys(renamed), byName)
	var names []string
	for _, e := range vanished {
		names = append(names, e.name)
	}
	for _, e := range movers {
		names = append(names, e.name, renamed[e])
	}
	// A power loss must not bring back a name whose mark is gone.
	err := s.syncDirs(names...)
	if err == nil {
		err = s.removeMarkers(names...)
	}
	if err != nil {
		s.report(err)
		found.files = slices.DeleteFunc(found.files, func(file candidate) bool { return slices.Contains(names, file.name) })
		return
	}
	for _, e := range vanished {
		s.abandon(e, "was removed")
		s.drop(e)
	}
	for _, e := range movers {
		s.drop(e)
	}
	s.forget()
	for _, e := range movers {
		if overwritten := s.entries[renamed[e]]; overwritten != nil {
			s.abandon(overwritten, "was replaced")
		}
		// Reading it to its end once more retires it under the new name.
		e.name, e.scan, e.done, e.idle = renamed[e], s.scans, false, false
		s.entries[e.name] = e
		s.store(e)
	}
}

// findRenamed returns the new names of those unseen entries that are among the files.
func (s *Source) findRenamed(unseen []*entry, files []candidate) map[*entry]string {
	if len(unseen) == 0 {
		return nil
	}
	renamed, byInode := map[*entry]string{}, map[uint64]*entry{}
	for _, e := range unseen {
		// To take the suffix off a retired file is to ask for it to be shipped again.
		if e.marked && !e.moved() && e.stamp.inode != 0 {
			byInode[e.stamp.inode] = e
		}
	}
	for _, file := range files {
		e, there := byInode[file.inode], s.entries[file.name]
		if e == nil || there != nil && (s.parked[there] != nil || there.moved()) {
			continue
		}
		// A longer file may be a new one on the same inode.
		if compared, err := s.compare(file.name, e); err == nil && (compared == identical || compared == touched && e.stamp.showsReuse()) {
			renamed[e] = file.name
			delete(byInode, file.inode)
		}
	}
	return renamed
}

// drop lets go of an entry. Its mark goes with the next call of forget.
func (s *Source) drop(e *entry) {
	delete(s.entries, e.name)
	if e.retiring = false; e.marked {
		s.forgetting = append(s.forgetting, e.name)
	}
}

// forget puts in the batch the marks that have gone, and those that have moved.
func (s *Source) forget() {
	for _, name := range s.forgetting {
		s.batch.Marks = append(s.batch.Marks, feed.Mark{Key: name})
	}
	for _, e := range s.moving {
		s.store(e)
		if e.retiring = false; e.policy == Delete {
			s.queueRetirement(e)
		}
	}
	s.forgetting, s.moving = nil, nil
}
