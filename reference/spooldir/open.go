package spooldir

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/feed"
)

// An openFile is the file that is being read. While it is open, its entry's
// stamp describes bytes that have been synced.
type openFile struct {
	*entry
	file    afero.File
	content content
	headers []feed.Header
}

func (s *Source) openNext() {
	name := s.queue[0]
	s.queue = s.queue[1:]
	e := s.entries[name]
	if e == nil {
		e = &entry{name: name, scan: s.scans}
		s.entries[name] = e
	}
	file, err := s.fs.Open(s.path(name))
	if err == nil {
		s.current = &openFile{entry: e, file: file, headers: s.headers(name)}
		err = s.prepare(s.current)
	}
	if err != nil && !absent(err) {
		s.report(fmt.Errorf("open %s: %w", s.path(name), err))
	}
	if err != nil {
		e.fail(s.options.Now())
	}
	if err != nil || e.resting {
		s.closeCurrent()
	}
}

func (s *Source) closeCurrent() {
	if s.current != nil {
		// Closing a descriptor that was only read from loses nothing.
		_ = s.current.file.Close()
		s.current = nil
	}
}

func (s *Source) headers(name string) (headers []feed.Header) {
	if key := s.options.FileHeader; key != "" {
		headers = append(headers, feed.Header{Name: key, Value: s.path(name)})
	}
	if key := s.options.BasenameHeader; key != "" {
		headers = append(headers, feed.Header{Name: key, Value: filepath.Base(name)})
	}
	return headers
}

// prepare decides where reading starts, and makes sure that a power loss cannot
// take back the bytes or the name that a mark will describe.
func (s *Source) prepare(f *openFile) error {
	now, likeness, err := inspect(f.file, f.stamp)
	if err != nil {
		return err
	}
	if f.resting && likeness == identical {
		return nil
	}
	if err := f.file.Sync(); err != nil && !cannotSync(err) {
		return err
	}
	if err := s.syncDirs(f.name); err != nil {
		return err
	}
	if f.content, err = openContent(f.file, now.size); err != nil {
		return err
	}
	if f.stamp == (stamp{}) {
		return s.begin(f.entry, now)
	}
	if f.done && likeness != identical {
		if err := s.removeMarkers(f.name); err != nil {
			return err
		}
	}
	s.reconcile(f.entry, now, likeness)
	return nil
}

// begin takes on a file that has no mark. Under Track, Flume may have read it.
func (s *Source) begin(e *entry, now stamp) error {
	if s.options.Retire == Track {
		marker, err := s.fs.Stat(s.markerPath(e.name))
		switch {
		case absent(err):
		case err != nil:
			return err
		case marker.ModTime().UnixNano() >= now.modified:
			e.stamp, e.done, e.policy, e.resting = now, true, Track, true
			s.store(e)
			return nil
		default:
			if err := s.removeMarkers(e.name); err != nil {
				return err
			}
		}
	}
	e.stamp, e.stillSince = now, s.lastChange(now)
	return nil
}

// reconcile brings an entry up to date with the file that has its name now.
func (s *Source) reconcile(e *entry, now stamp, likeness likeness) {
	if e.stillSince.IsZero() || likeness == replaced {
		e.stillSince = s.lastChange(now)
	} else if likeness != identical {
		// This change was seen to happen, whatever the file's clock says.
		e.stillSince = s.options.Now()
	}
	switch likeness {
	case replaced:
		s.reportLoss(e, "was replaced")
		e.progress = progress{}
	case rewritten:
		s.reportLoss(e, "was rewritten")
		e.progress = progress{disturbed: !e.done}
	case touched:
		if !e.disturbed {
			s.reportChange(e, "changed after it was opened")
		}
		e.disturbed = true
	default:
	}
	e.stamp, e.done, e.resting = now, false, false
}

func (s *Source) lastChange(file stamp) time.Time {
	now, modified := s.options.Now(), time.Unix(0, file.modified)
	if modified.After(now) {
		return now
	}
	return modified
}
