package spooldir

import (
	"cmp"
	"maps"

	"github.com/shipwreck/shipwreck/reference/feed"
)

var _ feed.Rewinder = (*Source)(nil)

// A fileKey is one file, under the name that it had before it was retired.
type fileKey struct {
	name            string
	inode           uint64
	born            int64
	inodeGeneration uint32
}

func (e *entry) fileKey() fileKey {
	return fileKey{cmp.Or(e.origin, e.name), e.stamp.inode, e.stamp.born, e.stamp.inodeGeneration}
}

// Rewind is Resume at earlier marks, and also reads the files that have been retired since.
// The later marks say where those went. It returns the first paths of those that are gone.
func (s *Source) Rewind(earlier map[string][]byte, later []feed.Mark) (gone []string, err error) {
	entries, err := decodeMarks(earlier)
	if err != nil {
		return nil, err
	}
	before := map[fileKey]*entry{}
	for _, e := range entries {
		before[e.fileKey()] = e
	}
	marks := map[string][]byte{}
	maps.Copy(marks, earlier)
	for _, e := range lastOfEach(later) {
		if e.done && e.policy != Track && !e.moved() {
			if compared, _ := s.compare(e.targetName(), e); compared > replaced {
				e.name, e.origin, e.target = e.targetName(), e.name, ""
			}
		}
		was := before[e.fileKey()]
		switch compared, _ := s.compare(e.name, e); {
		case compared <= replaced:
			if was == nil || !was.done {
				gone = append(gone, s.path(e.fileKey().name))
			}
			continue
		case !e.moved():
			continue
		case was == nil:
			e.restart()
		default:
			origin := e.origin
			e.progress = was.progress
			e.origin, e.target = origin, ""
			delete(marks, was.name)
		}
		marks[e.name] = e.mark().Value
	}
	err = s.Resume(marks)
	s.rewound = true
	return gone, err
}

// lastOfEach returns each file's last mark, in the order in which the files first appear.
func lastOfEach(marks []feed.Mark) (entries []*entry) {
	places := map[fileKey]int{}
	for _, mark := range marks {
		e := &entry{name: mark.Key}
		if e.decode(mark.Value) != nil {
			continue
		}
		if i, seen := places[e.fileKey()]; seen {
			entries[i] = e
		} else {
			places[e.fileKey()], entries = len(entries), append(entries, e)
		}
	}
	return entries
}
