package shipper

// A state directory holds:
//
//	lock         locked while a shipper runs
//	wal/         the log of entries
//	acked-O-S-V  an empty file, the bookmark, whose name is a cursor
//	damaged/     copies of damaged files; see salvage.go
//	probes       the records that were sent ahead of a failing one; see search.go
//	refused/     the records that were set aside; see aside.go
//
// Nothing is trimmed until the acknowledgement is durable, or a restart could
// not tell trimmed segments from lost ones. Normally the log itself records it.
// When the log cannot be written the bookmark is renamed, which needs no space.
// The bookmark is made after the log, so it also proves that there has been one.

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/wal"
)

const (
	logName        = "wal"
	bookmarkFormat = "acked-%d-%d-%d"
)

var (
	// ErrLocked means that another shipper is using the state directory.
	ErrLocked = durable.ErrLocked
	// ErrDamaged means that the state directory has lost or changed bytes that
	// were durable. Going on could skip records, so that takes a Salvage.
	ErrDamaged = errors.New("the shipper's state is damaged")
)

// StateFiles returns one path for each kind of file that a shipper and its sink
// keep in a state directory, so that a program can check that no source reads them.
func StateFiles(stateDir string) []string {
	names := []string{"lock", "wal/00000000000000000000.wal", "wal/synced", fmt.Sprintf(bookmarkFormat, 0, 0, 0), "file-sink", "file-sink.tmp"}
	names = append(names, probesFile, probesFile+".tmp", refusedDir+"/"+refusedName("00000000", 0), "tcp-sink", "tcp-sink.tmp")
	names = append(names, damagedDir+"/00000000000000000000.wal.00000000", draftLogName+"/00000000000000000000.wal", newLogName+"/00000000000000000000.wal")
	for i, name := range names {
		names[i] = filepath.Join(stateDir, name)
	}
	return names
}

// A store is an open state directory.
type store struct {
	logState
	fs      afero.Fs
	dir     string
	options wal.Options
	logger  *slog.Logger

	lock io.Closer
	log  *wal.Log
	// behind is true while the log may hold entries that the logState has not seen.
	behind   bool
	cutBytes uint64
	// spent is the stream of an earlier run, which is to number no more records.
	spent string
	// idleAt is the end of the log at the last markIfIdle.
	idleAt uint64
}

func openStore(fs afero.Fs, options Options) (*store, error) {
	s, err := lockStore(fs, options)
	if err != nil {
		return nil, err
	}
	if err := s.load(); err != nil {
		// The first error says why; closing has nothing to add.
		_ = s.close()
		return nil, err
	}
	return s, nil
}

func lockStore(fs afero.Fs, options Options) (*store, error) {
	dir, log := options.StateDir, wal.Options{SegmentBytes: options.SegmentBytes, Rand: cmp.Or(options.Rand, rand.Reader)}
	// Opening the log syncs this directory and the path to it.
	if err := fs.MkdirAll(dir, 0o750); err != nil {
		return nil, fmt.Errorf("create the state directory: %w", err)
	}
	lock, err := durable.Lock(fs, filepath.Join(dir, "lock"))
	if err != nil {
		return nil, err
	}
	return &store{fs: fs, dir: dir, options: log, logger: options.Logger, lock: lock}, nil
}

func (s *store) path(name string) string { return filepath.Join(s.dir, name) }

// prepare finishes a salvage that was interrupted, and then is findBookmark.
func (s *store) prepare() (bookmark string, acked cursor, err error) {
	names, err := durable.Names(s.fs, s.dir)
	if !slices.Contains(names, newLogName) {
		bookmark, acked = s.bookmarkAmong(names)
		return bookmark, acked, err
	}
	if err := s.replaceLog(); err != nil {
		return "", cursor{}, err
	}
	return s.findBookmark()
}

func (s *store) load() error {
	bookmark, acked, err := s.prepare()
	if err == nil && bookmark != "" {
		err = s.expectLog()
	}
	if err == nil {
		err = s.openLog()
	}
	if err == nil && bookmark == "" {
		_, err = s.createBookmark()
	}
	if err != nil {
		return err
	}
	s.acked = acked
	first, next := s.log.Bounds()
	s.head.offset = first
	if err := s.catchUp(); err != nil {
		return err
	}
	switch {
	case next > 0 && s.stream == "":
		return fmt.Errorf("%w: the segment with the sources' positions is missing", ErrDamaged)
	case s.acked.offset < first:
		return fmt.Errorf("%w: entries %d to %d are missing and were not acknowledged", ErrDamaged, s.acked.offset, first-1)
	case s.acked.sequence > s.head.sequence:
		return fmt.Errorf("%w: the log has had %d records, but %d were acknowledged", ErrDamaged, s.head.sequence, s.acked.sequence)
	case s.acked.offset > next:
		return fmt.Errorf("%w: the log ends at entry %d, but %d were acknowledged", ErrDamaged, next, s.acked.offset)
	}
	s.spent = s.stream
	return nil
}

// expectLog keeps a log that has been removed from passing for a first start.
func (s *store) expectLog() error {
	dir := s.path(logName)
	names, err := durable.Names(s.fs, dir)
	if errors.Is(err, os.ErrNotExist) || err == nil && len(names) == 0 {
		return fmt.Errorf("%w: the log in %s is missing", ErrDamaged, dir)
	}
	return err
}

// openLog keeps a failed log until it has a new one, because that can still be
// forwarded and trimmed.
func (s *store) openLog() error {
	log, err := wal.Open(s.fs, s.path(logName), s.options)
	if err != nil {
		return flagDamage(err)
	}
	if s.log != nil {
		// It would only repeat the failure that has been reported.
		_ = s.log.Close()
	}
	s.log, s.behind = log, true
	if cut, ok := log.Cut(); ok {
		s.cutBytes += uint64(cut.Bytes)
		s.logger.Warn("cut an unfinished write from the log", "segment", cut.Segment, "position", cut.Position, "bytes", cut.Bytes)
	}
	return nil
}

func (s *store) catchUp() error {
	if _, next := s.log.Bounds(); next < s.head.offset {
		return fmt.Errorf("%w: the log has shrunk from %d entries to %d", ErrDamaged, s.head.offset, next)
	}
	reader := s.log.NewReader(s.head.offset)
	defer reader.Close()
	for {
		offset, entry, err := reader.Next()
		if errors.Is(err, io.EOF) {
			s.behind = false
			return nil
		} else if err != nil {
			return fmt.Errorf("replay the log: %w", flagDamage(err))
		}
		if err := s.apply(entry); err != nil {
			return badEntry(offset, err)
		}
	}
}

func (s *store) writable() bool { return !s.behind && s.log.Err() == nil }

// reopen makes the store writable again. A commit that failed may turn out to
// have survived, in which case the logState now includes it.
func (s *store) reopen() error {
	if s.log.Err() != nil {
		if err := s.openLog(); err != nil {
			return err
		}
	}
	return s.catchUp()
}

// begin puts a snapshot into an empty buffer, if one is needed.
func (s *store) begin(d *entryBuffer) error {
	switch {
	case !d.empty():
	case s.stream == "":
		return s.startStream(d)
	case s.snapshotDue(uint64(s.options.SegmentBytes)):
		s.addSnapshot(d, s.stream)
	}
	return nil
}

func (s *store) drawStream() (string, error) {
	var id [16]byte
	if _, err := io.ReadFull(s.options.Rand, id[:]); err != nil {
		return "", fmt.Errorf("draw a stream id: %w", err)
	}
	return hex.EncodeToString(id[:]), nil
}

// commit stores what is new in the buffer, and the acknowledged position in one atomic append.
func (s *store) commit(d *entryBuffer, acked cursor) error {
	if acked != s.acked {
		d.begin(ackedEntry)
		d.cursor(acked)
	}
	entries := d.finish()
	first, err := s.log.Append(entries...)
	if err == nil {
		err = s.log.Wait(first)
	}
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := s.apply(entry); err != nil {
			s.behind = true
			return badEntry(s.head.offset, err)
		}
	}
	d.first, d.stored = first-uint64(d.stored), d.stored+len(entries)
	return nil
}

// findBookmark returns an empty path if there is no bookmark.
func (s *store) findBookmark() (path string, position cursor, err error) {
	names, err := durable.Names(s.fs, s.dir)
	path, position = s.bookmarkAmong(names)
	return path, position, err
}

func (s *store) bookmarkAmong(names []string) (path string, position cursor) {
	for _, name := range names {
		var named cursor
		_, err := fmt.Sscanf(name, bookmarkFormat, &named.offset, &named.sequence, &named.volume)
		if err == nil && name == filepath.Base(s.bookmarkPath(named)) && named.offset >= position.offset {
			path, position = filepath.Join(s.dir, name), named
		}
	}
	return path, position
}

func (s *store) createBookmark() (path string, err error) {
	path = s.bookmarkPath(cursor{})
	file, err := s.fs.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o640)
	if err == nil {
		err = errors.Join(file.Close(), durable.SyncDir(s.fs, s.dir))
	}
	if err != nil {
		return "", fmt.Errorf("create the bookmark: %w", err)
	}
	return path, nil
}

func (s *store) bookmarkPath(position cursor) string {
	return filepath.Join(s.dir, fmt.Sprintf(bookmarkFormat, position.offset, position.sequence, position.volume))
}

// moveBookmark stores the acknowledged position without writing to the log.
func (s *store) moveBookmark(acked cursor) error {
	path, named, err := s.findBookmark()
	if err == nil && path == "" {
		path, err = s.createBookmark()
	}
	if err == nil && named != acked {
		err = s.fs.Rename(path, s.bookmarkPath(acked))
	}
	if err == nil {
		err = durable.SyncDir(s.fs, s.dir)
	}
	if err != nil {
		return fmt.Errorf("store the acknowledged position: %w", err)
	}
	s.acknowledge(acked)
	return nil
}

func (s *store) trim() error {
	return s.log.Trim(min(s.acked.offset, s.oldestSnapshot()))
}

// markIfIdle is called whenever the shipper has nothing to do. A log that has taken nothing since
// the last call marks its end, which a shipper that finds lines at every poll never pays for.
func (s *store) markIfIdle() error {
	quiet := s.idleAt == s.head.offset
	if s.idleAt = s.head.offset; !quiet || !s.writable() {
		return nil
	}
	return s.log.Maintain()
}

func (s *store) close() (err error) {
	if s.log != nil {
		reported := s.log.Err() != nil
		if err = s.log.Close(); reported {
			err = nil
		}
	}
	return errors.Join(err, s.lock.Close())
}

func flagDamage(err error) error {
	if _, ok := errors.AsType[*wal.DamageError](err); ok {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return err
}

func badEntry(offset uint64, flaw error) error {
	// The log's checksum held, so a later release wrote it. Whoever is told of damage
	// may well delete the state.
	if version, ok := errors.AsType[versionError](flaw); ok && version > entryVersion {
		return fmt.Errorf("entry %d is from a later release: %w", offset, flaw)
	}
	return fmt.Errorf("%w: entry %d cannot be used: %w", ErrDamaged, offset, flaw)
}

// StoredMarks returns the marks that the named source would resume from, and
// how many records, of all sources, have been read but not acknowledged. While
// that number is above zero the marks are ahead of what the sink has. It ships
// nothing, and fails with ErrLocked while a shipper runs.
func StoredMarks(fs afero.Fs, stateDir, source string) (marks map[string][]byte, undelivered uint64, err error) {
	// A mistyped path must not pass for a source that has read nothing.
	if _, err := fs.Stat(filepath.Join(stateDir, logName)); err != nil {
		return nil, 0, fmt.Errorf("%s is not a state directory: %w", stateDir, err)
	}
	s, err := openStore(fs, Options{StateDir: stateDir, Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		err = s.close()
	}
	if err != nil {
		return nil, 0, fmt.Errorf("read the marks in %s: %w", stateDir, err)
	}
	return s.marksOf(source), s.head.sequence - s.acked.sequence, nil
}
