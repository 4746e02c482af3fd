package spooldir

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/internal/compressed"
	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/internal/identity"
	"github.com/shipwreck/shipwreck/reference/internal/lines"
)

const (
	// turnBytes is how much of one file is read before the others have their turn.
	turnBytes = 8 << 20
	// maxParked bounds the files that stay open between their turns.
	maxParked = 4
)

// An openFile is a file that is being read. While it is open, its entry's stamp
// describes bytes that have been synced.
type openFile struct {
	*entry
	file    afero.File
	headers []feed.Header
	// content is the file or its archive, and size is the length of that.
	content io.ReadSeeker
	archive *archive
	size    int64
	// head is the start of the content, until that has been found to be text.
	head []byte
	// handedOver is true if the file was renamed or given its attributes after its last
	// write, which is how a producer hands one over.
	handedOver bool
	// final is true once the file counts as finished, and check once it is verified.
	final bool
	check *checksum
	// spent is the work of this turn, in bytes.
	spent int64
}

// open does not block, even on a named pipe that has just taken the name.
func (s *Source) open(name string) (afero.File, error) {
	if s.dir == 0 {
		// A filesystem with no inodes has no pipes, and afero's in memory takes any flag for a write.
		return s.fs.Open(s.path(name))
	}
	return s.fs.OpenFile(s.path(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func (s *Source) openNext() {
	name := s.queue[0]
	s.queue = s.queue[1:]
	e := s.entries[name]
	if e == nil {
		e = &entry{name: name, scan: s.scans}
		s.entries[name] = e
	}
	if s.current = s.parked[e]; s.current != nil {
		delete(s.parked, e)
		return
	}
	file, err := s.open(name)
	if err == nil {
		s.current = &openFile{entry: e, file: file, headers: s.headers(e)}
		err = s.prepare(s.current)
	}
	if err != nil && !identity.Absent(err) && !errors.Is(err, errChangedWhileOpen) {
		s.report(fmt.Errorf("open %s: %w", s.path(name), err))
	}
	if err != nil {
		e.fail(s.options.Now())
	}
	if err != nil || e.idle {
		s.closeCurrent()
	}
}

// endTurn lets the other files go before the rest of a large one. An archive that
// cannot stay open has to be inflated from its start again, so it waits until it can.
func (s *Source) endTurn() {
	f := s.current
	f.spent = 0
	switch {
	case len(s.parked) < maxParked:
		s.parked[f.entry], s.current = f, nil
	case f.archive != nil:
		f.awaitsSlot = true
		s.closeCurrent()
	case f.check == nil:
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

func (s *Source) closeAll() {
	s.closeCurrent()
	for _, e := range s.parkedEntries() {
		s.current = s.parked[e]
		s.closeCurrent()
	}
	clear(s.parked)
}

func (s *Source) headers(e *entry) (headers []feed.Header) {
	name := cmp.Or(e.origin, e.name)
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
	info, err := f.file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return cmp.Or(err, errChangedWhileOpen)
	}
	now, compared, err := inspect(f.file, info, f.stamp, f.moved())
	switch {
	case err != nil || f.idle && compared == identical:
		return err
	case f.moved() && compared == replaced:
		// Someone else's file has a name that is not for reading.
		s.abandon(f.entry, "was replaced")
		s.drop(f.entry)
		s.forget()
		f.idle = true
		return nil
	}
	if f.unfinished == "" || compared != identical {
		if err := f.file.Sync(); err != nil && !durable.CannotSync(err) {
			return err
		}
	}
	if f.unfinished == "" || compared < touched {
		if err := s.syncDirs(f.name); err != nil {
			return err
		}
	}
	if f.head, err = readHead(f.file, now.size); err != nil {
		return err
	}
	format := compressed.Detect(f.name, f.head)
	if f.content, f.size = f.file, now.size; format.Readable() {
		f.archive = &archive{format: format, packed: packed{SectionReader: io.NewSectionReader(f.file, 0, now.size)}}
		f.content = f.archive
	}
	if f.done && compared != identical && !f.moved() {
		if err := s.removeMarkers(f.name); err != nil {
			return err
		}
	}
	f.listed, f.unfinished, f.awaitsSlot, f.dir = identity.Describe(info), "", false, s.dir
	f.checked = s.options.Now()
	f.handedOver = f.listed.Changed > f.listed.Modified && !f.moved()
	if f.stamp == (stamp{}) {
		f.format = format
		return s.begin(f, now)
	}
	s.reconcile(f.entry, now, compared)
	if f.format != format && (f.format != plainOrGzip || format != compressed.Plain && format != compressed.Gzip) {
		// What was read is the start of a signature, or all of it was taken for text.
		f.restart()
	}
	f.format = format
	return nil
}

// begin takes on a file that has no mark. Under Track, Flume may have read it.
func (s *Source) begin(f *openFile, now stamp) error {
	if s.options.Retire == Track && !s.rewound {
		marker, err := s.fs.Stat(s.markerPath(f.name))
		switch {
		case identity.Absent(err):
		case err != nil:
			return err
		case marker.ModTime().UnixNano() >= now.modified:
			f.stamp, f.done, f.policy, f.idle = now, true, Track, true
			if f.archive == nil {
				f.cursor, f.sumUnknown, f.ended, f.paused = lines.Cursor{Offset: now.size}, true, true, true
			}
			s.store(f.entry)
			return nil
		default:
			if err := s.removeMarkers(f.name); err != nil {
				return err
			}
		}
	}
	f.stamp, f.stillSince = now, s.lastChange(now)
	return nil
}

// reconcile brings an entry up to date with the file that has its name now.
func (s *Source) reconcile(e *entry, now stamp, compared comparison) {
	if e.stillSince.IsZero() || compared == replaced {
		e.stillSince = s.lastChange(now)
	} else if compared != identical {
		// This change was seen to happen, whatever the file's clock says.
		e.stillSince = s.options.Now()
	}
	switch compared {
	case replaced:
		s.abandon(e, "was replaced")
		e.restart()
	case rewritten:
		s.abandon(e, "was rewritten")
		e.restart()
	case touched:
		s.noteWrite(e, now)
	default:
		now.padded = now.padded || e.stamp.padded
	}
	e.stamp, e.done, e.idle = now, false, false
}

func (s *Source) noteWrite(e *entry, now stamp) {
	grown := now.size > e.stamp.size || e.stamp.padded
	switch {
	case grown && e.done:
		s.counts.lateWrites.Add(1)
		s.options.Logger.Info("a spooled file grew after it counted as finished, and the rest is shipped", "path", s.path(e.name))
	case !grown && (e.done || e.paused) && !e.moved():
		s.counts.doubts.Add(1)
		s.options.Logger.Warn("a spooled file was touched or written again; it is shipped again only if its bytes differ", "path", s.path(e.name))
	}
	e.needsVerify, e.resumed, e.cursor = true, e.resumed || grown && e.paused, e.cursor.ForgetNULs()
}

// abandon gives up on a file whose bytes are gone. What was read of it goes out.
func (s *Source) abandon(e *entry, what string) {
	if e.done || !e.marked {
		return
	}
	records, err := s.lines.End(e.cursor)
	s.emit(s.headers(e), records)
	if err == nil && e.format == compressed.Plain && e.cursor.Offset >= e.stamp.size {
		s.options.Logger.Warn("a spooled file "+what+" before it was finished; all that it was seen to hold is shipped", "path", s.path(e.name))
		return
	}
	s.counts.lost.Add(1)
	s.options.Logger.Error("a spooled file "+what+" before it was read to its end", "path", s.path(e.name), "offset", e.cursor.Offset)
	s.reportChange(e, what+" before it was read to its end")
}

func (s *Source) lastChange(file stamp) time.Time {
	now, modified := s.options.Now(), time.Unix(0, file.modified)
	if modified.After(now) {
		return now
	}
	return modified
}
