package taildir

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/shipwreck/shipwreck/reference/internal/compressed"
	"github.com/shipwreck/shipwreck/reference/internal/identity"
	"github.com/shipwreck/shipwreck/reference/internal/lines"
	"github.com/shipwreck/shipwreck/reference/internal/varint"
)

// A mark's key is its generation's id in decimal, since nothing about a file is
// both lasting and unique. Its value is a version byte and then the fields of
// a position, as position.write lists them. Version 1 ends after the cursor.
const markVersion = 2

// A fileState says whether a generation still lives in the file it was read from.
type fileState int

const (
	present fileState = iota
	// detached generations have lost their file for good. A copy may hold more.
	detached
)

// A role says whether a generation's lines are to be shipped. All but the first
// are for files outside the groups that are named as rotations.
type role int

const (
	followed role = iota
	// unconfirmed generations were missed, if the log is rotated to such names at all.
	unconfirmed
	// copyOnly ones are read only as the copy of one that has lost its file.
	copyOnly
	// unrelated ones are never read, having been seen beside the log with other content.
	unrelated
	roles
)

// A birth tells apart the files that have had one inode number. Either part is zero
// where the filesystem does not tell.
type birth struct {
	born            int64
	inodeGeneration uint32
	// uniqueBirth is set once no later file can have the same birth: at once with an
	// inode generation number, or else when the file has outlived that tick of the clock.
	uniqueBirth bool
}

// A position is the part of a generation that outlives the process.
type position struct {
	// origin is the path by which a group first matched the file, and matched
	// the latest. real is where the file was last seen, and logPath where its log is
	// written, both with no symbolic links.
	origin, matched, real, logPath string

	state fileState
	role  role
	inode uint64
	// truncatedInode is the inode number that the generation had when it was last truncated.
	truncatedInode uint64
	birth
	// outsideGroups is set while it lies in a file that no group has ever matched.
	outsideGroups bool
	// newlyLive is set from when it takes over a log's path until that has been searched for
	// the generations that came between.
	newlyLive bool
	// closed is set when it has been read as a file that cannot grow.
	closed bool
	// arrived is its modification time when it was first seen, and seen its size when
	// it was last. goneAt is when it was found gone, by the source's clock.
	arrived, seen, goneAt int64

	// fingerprint covers durable content, up to the cursor or beyond it.
	fingerprint identity.Fingerprint
	digest      identity.Digest
	// tail sums only the last KiB that was read, for when the start is punched out.
	tail uint32
	// since is a modification time at which the file held no more than fingerprint
	// covers. A copy that holds as much cannot be older.
	since int64
	// Compressed files have a format, and a second fingerprint, packed, of their whole
	// members as they lie on disk. fingerprint then covers all that those members hold.
	format compressed.Format
	packed identity.Fingerprint

	// original is the generation that this one seems to be a copy of, and shared
	// is how many bytes were found to be the same.
	original uint64
	shared   int64
	// copied is set on a copy that is held back for good.
	copied bool
	// skip is an offset up to which lines are not to be shipped.
	skip   int64
	cursor lines.Cursor
}

func markKey(id uint64) string { return strconv.FormatUint(id, 10) }

// writePath saves space, since the paths of a position are usually one.
func (p *position) writePath(w *varint.Writer, path string) {
	if w.Bool(path != p.real); path != p.real {
		w.Text(path)
	}
}

func (p *position) readPath(r *varint.Reader) string {
	if r.Bool() {
		return r.Text()
	}
	return p.real
}

func (p *position) write(w *varint.Writer) {
	w.Uint(markVersion)
	w.Text(p.real)
	p.writePath(w, p.origin)
	p.writePath(w, p.matched)
	for _, number := range [...]uint64{p.inode, p.truncatedInode, p.original} {
		w.Uint(number)
	}
	for _, number := range [...]int64{int64(p.state), p.born, p.since, p.shared, p.skip} {
		w.Int(number)
	}
	for _, flag := range [...]bool{p.uniqueBirth, p.outsideGroups, p.format != ""} {
		w.Bool(flag)
	}
	for _, fingerprint := range [...]identity.Fingerprint{p.fingerprint, p.packed} {
		w.Int(fingerprint.End)
		w.Uint(fingerprint.Lead)
		w.Uint(fingerprint.Sum)
	}
	cursor, _ := p.cursor.AppendBinary(nil) // It never fails.
	w.Bytes(cursor)

	p.writePath(w, p.logPath)
	w.Text(string(p.format))
	w.Bool(p.newlyLive)
	w.Bool(p.closed)
	w.Bool(p.copied)
	for _, number := range [...]int64{int64(p.role), int64(p.inodeGeneration), p.arrived, p.seen, p.goneAt, p.digest.End, int64(p.digest.Sum), int64(p.tail)} {
		w.Int(number)
	}
}

func readPosition(value []byte) (p position, err error) {
	r := varint.NewReader(value)
	version := r.Uint()
	if version < 1 || version > markVersion {
		return p, fmt.Errorf("it has version %d, and this program reads up to version %d", version, markVersion)
	}
	p.real = r.Text()
	p.origin, p.matched = p.readPath(r), p.readPath(r)
	p.inode, p.truncatedInode, p.original = r.Uint(), r.Uint(), r.Uint()
	// Version 1 has a third fileState, for a deleted file that was read to its end.
	p.state, p.born, p.since, p.shared, p.skip = min(detached, fileState(r.Below(3))), r.Int(), r.Int(), r.Size(), r.Size()
	p.uniqueBirth, p.outsideGroups = r.Bool(), r.Bool()
	if r.Bool() {
		p.format = compressed.Gzip
	}
	for _, fingerprint := range [...]*identity.Fingerprint{&p.fingerprint, &p.packed} {
		*fingerprint = identity.Fingerprint{End: r.Size(), Lead: r.Uint(), Sum: r.Uint()}
	}
	cursor := r.Bytes()
	if version == 1 {
		p.migrate()
	} else {
		p.logPath, p.format, p.newlyLive, p.closed, p.copied = p.readPath(r), compressed.Format(r.Bytes()), r.Bool(), r.Bool(), r.Bool()
		p.role, p.inodeGeneration, p.arrived, p.seen, p.goneAt = role(r.Below(int(roles))), r.Uint32(), r.Int(), r.Size(), r.Int()
		p.digest, p.tail = identity.Digest{End: r.Size(), Sum: r.Uint32()}, r.Uint32()
	}
	if err = r.Finish(); err == nil {
		err = p.cursor.UnmarshalBinary(cursor)
	}
	if err == nil && p.cursor.Offset > p.fingerprint.End {
		err = errors.New("its offset lies beyond its fingerprint")
	}
	return p, err
}

// migrate fills in what a mark of version 1 lacks.
func (p *position) migrate() {
	p.logPath, p.seen = p.real, p.diskFingerprint().End
	for _, r := range readName(filepath.Base(p.real)) {
		linked := p.real != p.matched && r.naming.conventional()
		if r.original == filepath.Base(p.origin) || linked || r.naming == numbered {
			p.logPath = filepath.Join(filepath.Dir(p.real), r.original)
		}
	}
	switch {
	case p.real == p.logPath && !p.outsideGroups:
		// That version kept no marks for rotations that it was done with, so only
		// what is newer than the live file's last read can have been missed.
		p.arrived = cmp.Or(p.since, p.born)
	case p.real == p.logPath:
		p.role = unrelated // It was taken for a copy, though it is not named as one.
	}
}

// readMarks returns the generations that marks hold, in order of id.
func readMarks(marks map[string][]byte) ([]*generation, error) {
	generations := make([]*generation, 0, len(marks))
	for _, key := range slices.Sorted(maps.Keys(marks)) {
		if key == startKey {
			continue
		}
		id, err := strconv.ParseUint(key, 10, 63)
		if err != nil || id == 0 || markKey(id) != key {
			return nil, fmt.Errorf("mark %q is not one of a taildir source", key)
		}
		p, err := readPosition(marks[key])
		if err != nil {
			return nil, fmt.Errorf("reading mark %s: %w", key, err)
		}
		generations = append(generations, &generation{id: id, position: p, stored: true, storedSize: p.seen})
	}
	slices.SortFunc(generations, func(a, b *generation) int { return cmp.Compare(a.id, b.id) })
	return generations, nil
}
