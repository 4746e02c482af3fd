package wal

// The marker is an empty file whose name says how far the log is known to reach:
//
//	tail-BASE-NEXT-SIZE-MTIME-CHECK
//
// The segment at BASE has a durable header and holds the records below NEXT.
// After Close, SIZE and MTIME describe its file. After Open or Maintain, SIZE is where
// those records end and MTIME is zero. After a roll both are zero.
// CHECK is the CRC-32C of the name up to it, in hexadecimal. A name is used
// because a rename is atomic and needs no space.
//
// The marker moves only after the syncs that make it true, and then it stays
// true, for a log never shrinks below what was synced. So nothing depends on
// removing it, or on its surviving a crash: an old marker only knows less.
//
// Open skips the scan if the last segment still has that size and mtime and ends
// in a closing frame. Any write since the close, torn or not, changes the size.

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
)

const markerPrefix = "tail-"

type marker struct {
	base, next     uint64
	size, modified int64
}

func (m marker) name() string {
	name := strconv.AppendUint(append(make([]byte, 0, 64), markerPrefix...), m.base, 10)
	name = strconv.AppendUint(append(name, '-'), m.next, 10)
	name = strconv.AppendInt(append(name, '-'), m.size, 10)
	return checkedName(strconv.AppendInt(append(name, '-'), m.modified, 10))
}

// checkedName ends a name with a dash and its CHECK.
func checkedName(name []byte) string {
	var check [4]byte
	name = append(name, '-')
	binary.BigEndian.PutUint32(check[:], crc32.Checksum(name, castagnoli))
	return string(hex.AppendEncode(name, check[:]))
}

func parseMarkerName(name string) (m marker, ok bool) {
	if !strings.HasPrefix(name, markerPrefix) {
		return marker{}, false
	}
	var size uint64
	rest, ok := durable.CutNumbers(name[len(markerPrefix):], &m.base, &m.next, &size)
	// MTIME may be negative. One that is no number does not give the same name again.
	m.size = int64(size)
	m.modified, _ = strconv.ParseInt(rest[:max(0, strings.LastIndexByte(rest, '-'))], 10, 64)
	return m, ok && m.name() == name
}

// describes reports whether the file looks as it did when the log was closed.
func (m marker) describes(info os.FileInfo) bool {
	return m.size == info.Size() && m.modified == info.ModTime().UnixNano()
}

// moveMarker leaves the directory unsynced.
func (l *Log) moveMarker(to marker) error {
	if l.marker != nil && *l.marker == to {
		return nil
	}
	path, err := filepath.Join(l.dir, to.name()), os.ErrNotExist
	if l.marker != nil {
		err = l.fs.Rename(filepath.Join(l.dir, l.marker.name()), path)
	}
	if errors.Is(err, os.ErrNotExist) {
		var file afero.File
		if file, err = l.fs.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o640); err == nil {
			err = file.Close()
		}
	}
	if err != nil {
		return fmt.Errorf("mark the end of the log: %w", err)
	}
	l.marker = &to
	return nil
}

// advanceMarker is for a commit's leader. It syncs the marker only once a call finds
// nothing new, since in a busy log each commit records the sync of the one before.
func (l *Log) advanceMarker() error {
	if l.marker == nil || l.marker.next < l.durableNext {
		l.markerPending = true
		return l.moveMarker(marker{base: l.tail.base, next: l.durableNext, size: l.tail.synced})
	}
	if !l.markerPending {
		return nil
	}
	err := durable.SyncDir(l.fs, l.dir)
	l.markerPending = err != nil
	return err
}

// A listing is what the names in a log's directory say.
type listing struct {
	fs    afero.Fs
	dir   string
	bases []uint64
	// marker is nil if there is none.
	marker *marker
	// lastSync is nil if there is none that passes its check.
	lastSync *syncRecord
	// head is nil if there is none.
	head *uint64
	// trimmed are the segments below the head, which a crash has left or brought back.
	trimmed []uint64
}

func list(fs afero.Fs, dir string) (*listing, error) {
	names, err := durable.Names(fs, dir)
	if err != nil {
		return nil, err
	}
	found := &listing{fs: fs, dir: dir}
	for _, name := range names {
		if base, ok := parseSegmentName(name); ok {
			found.bases = append(found.bases, base)
		} else if m, ok := parseMarkerName(name); ok && !found.knowsMoreThan(m) {
			found.marker = &m
		} else if base, ok := parseHeadName(name); ok && (found.head == nil || *found.head < base) {
			found.head = &base
		} else if name == syncedName {
			found.lastSync = readSyncedFile(fs, dir)
		}
	}
	for found.head != nil && len(found.bases) > 1 && found.bases[0] < *found.head {
		found.trimmed, found.bases = append(found.trimmed, found.bases[0]), found.bases[1:]
	}
	if found.head != nil && len(found.bases) > 0 && found.bases[0] > *found.head {
		// The first segment is lost, which whoever comes to read it will find.
		found.bases = slices.Insert(found.bases, 0, *found.head)
	}
	return found, nil
}

// knowsMoreThan matters only if a copy over an older copy has left two markers.
func (ls *listing) knowsMoreThan(m marker) bool {
	return ls.marker != nil && (ls.marker.next > m.next || ls.marker.base > m.base)
}

// knownSynced returns how far the segment with this base and seed is known to have been synced.
func (ls *listing) knownSynced(base uint64, seed uint32) marker {
	known := marker{base: base, next: base}
	if ls.marker != nil && ls.marker.base == base {
		known = *ls.marker
	}
	if w := ls.lastSync; w != nil && w.base == base && w.seed == seed && w.next > known.next {
		known = w.marker
	}
	return known
}

// missingEnd returns damage if the head or the marker names a segment beyond the last.
func (ls *listing) missingEnd() error {
	if ls.head != nil && *ls.head > 0 && (len(ls.bases) == 0 || ls.bases[len(ls.bases)-1] < *ls.head) {
		return missingSegment(segmentPath(ls.dir, *ls.head), *ls.head)
	}
	if ls.marker == nil || len(ls.bases) > 0 && ls.bases[len(ls.bases)-1] >= ls.marker.base {
		return nil
	}
	return missingSegment(segmentPath(ls.dir, ls.marker.base), ls.marker.base)
}
