package taildir

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/shipwreck/shipwreck/reference/internal/identity"
	"github.com/shipwreck/shipwreck/reference/internal/lines"
	"github.com/shipwreck/shipwreck/reference/internal/varint"
)

// A mark's key is its generation's id in decimal, since nothing about a file is
// both lasting and unique. Its value is a version byte and then the fields of
// a position, as position.write lists them.
const markVersion = 1

// A fate says whether a generation still lives in the file it was read from.
type fate int

const (
	present fate = iota
	// cut generations lost their inode to other content. A copy may hold more.
	cut
	// spent generations were deleted and then read to the end.
	spent
	fates
)

// A position is the part of a generation that outlives the process.
type position struct {
	// origin is the path by which a group first matched the file, and matched
	// the latest. real is where the file was last seen, with no symbolic links.
	origin, matched, real string

	fate  fate
	inode uint64
	// cutFrom is the inode number that the generation had when it was last cut.
	cutFrom uint64
	// born is the birth time, or zero. aged is set once the file has outlived
	// that tick of the clock, so that no later file can have the same one.
	born int64
	aged bool
	// borrowed is set while reading a copy that no group has ever matched.
	borrowed bool

	// print covers durable content, up to the cursor or beyond it.
	print identity.Fingerprint
	// since is a modification time at which the file held no more than print
	// covers. A copy that holds as much cannot be older.
	since int64
	// gzip files have a second fingerprint, packed, of their whole members as
	// they lie on disk. print then covers all that those members hold.
	gzip   bool
	packed identity.Fingerprint

	// original is the generation that this one seems to be a copy of, and shared
	// is how many bytes were found to be the same.
	original uint64
	shared   int64
	// skip is an offset up to which lines are not to be shipped.
	skip   int64
	cursor lines.Cursor
}

func markKey(id uint64) string { return strconv.FormatUint(id, 10) }

func (p *position) write(w *varint.Writer) {
	w.Uint(markVersion)
	w.Bytes([]byte(p.real))
	// The three paths are usually one.
	for _, path := range [...]string{p.origin, p.matched} {
		if w.Bool(path != p.real); path != p.real {
			w.Bytes([]byte(path))
		}
	}
	for _, number := range [...]uint64{p.inode, p.cutFrom, p.original} {
		w.Uint(number)
	}
	for _, number := range [...]int64{int64(p.fate), p.born, p.since, p.shared, p.skip} {
		w.Int(number)
	}
	for _, flag := range [...]bool{p.aged, p.borrowed, p.gzip} {
		w.Bool(flag)
	}
	for _, fingerprint := range [...]identity.Fingerprint{p.print, p.packed} {
		w.Int(fingerprint.End)
		w.Uint(fingerprint.Lead)
		w.Uint(fingerprint.Sum)
	}
	cursor, _ := p.cursor.AppendBinary(nil) // It never fails.
	w.Bytes(cursor)
}

func readPosition(value []byte) (p position, err error) {
	r := varint.NewReader(value)
	if version := r.Uint(); version != markVersion {
		return p, fmt.Errorf("it has version %d, and this program reads version %d", version, markVersion)
	}
	p.real = string(r.Bytes())
	for _, path := range [...]*string{&p.origin, &p.matched} {
		if *path = p.real; r.Bool() {
			*path = string(r.Bytes())
		}
	}
	p.inode, p.cutFrom, p.original = r.Uint(), r.Uint(), r.Uint()
	p.fate, p.born, p.since, p.shared, p.skip = fate(r.Below(int(fates))), r.Int(), r.Int(), r.Size(), r.Size()
	p.aged, p.borrowed, p.gzip = r.Bool(), r.Bool(), r.Bool()
	for _, fingerprint := range [...]*identity.Fingerprint{&p.print, &p.packed} {
		*fingerprint = identity.Fingerprint{End: r.Size(), Lead: r.Uint(), Sum: r.Uint()}
	}
	cursor := r.Bytes()
	if err = r.Finish(); err == nil {
		err = p.cursor.UnmarshalBinary(cursor)
	}
	if err == nil && p.cursor.Offset > p.print.End {
		err = errors.New("its offset lies beyond its fingerprint")
	}
	return p, err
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
		generations = append(generations, &generation{id: id, position: p, stored: true})
	}
	slices.SortFunc(generations, func(a, b *generation) int { return cmp.Compare(a.id, b.id) })
	return generations, nil
}
