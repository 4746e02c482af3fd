package spooldir

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"os"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/internal/identity"
	"github.com/shipwreck/shipwreck/reference/internal/varint"
)

// endBytes is how much of each end of a file its stamp covers.
const endBytes = 2 << 10

// A stamp describes a file well enough to know it again. The device number is
// left out, since it can change at a reboot.
type stamp struct {
	inode uint64
	// inodeGeneration and born are zero where the filesystem does not tell. Times are in
	// nanoseconds.
	inodeGeneration uint32
	born, modified  int64
	size            int64
	ends            uint32
	// padded is true if the file ends in more NULs than any character has, or
	// has a hole. Its producer may have set its size first, and be filling it in.
	padded bool
}

// A comparison is how a file compares with a stamp.
type comparison int

const (
	missing comparison = iota
	// replaced is another file.
	replaced
	// rewritten is the same file, with other bytes.
	rewritten
	// touched is the same file, written to since, but with no sign that its
	// earlier bytes have changed.
	touched
	identical
)

// inspect stamps an open file, and compares it with an earlier stamp. No producer
// uses the name of a moved file, so there the bytes count for more than the inode
// number, which a remount can change.
func inspect(file afero.File, info os.FileInfo, was stamp, moved bool) (now stamp, _ comparison, err error) {
	now = stamp{
		inode: identity.Describe(info).Inode, inodeGeneration: identity.InodeGeneration(file, info), born: identity.Born(file, info),
		modified: info.ModTime().UnixNano(), size: info.Size(),
	}
	if now.ends, now.padded, err = sumEnds(file, now.size); err != nil {
		return stamp{}, missing, err
	}
	dated, numbered, ends := now.born != 0 && was.born != 0, now.inodeGeneration != 0 && was.inodeGeneration != 0, now.ends
	if now.inode != was.inode && !moved || dated && now.born != was.born || numbered && now.inodeGeneration != was.inodeGeneration {
		return now, replaced, nil
	}
	if now.size > was.size {
		if ends, _, err = sumEnds(file, was.size); err != nil {
			return stamp{}, missing, err
		}
	}
	switch same := now.size >= was.size && ends == was.ends; {
	case same && now.size == was.size && now.modified == was.modified:
		return now, identical, nil
	case !same && now.inode != was.inode:
		return now, replaced, nil
	case was.padded && now.size >= was.size:
		return now, touched, nil
	case !same:
		return now, rewritten, nil
	case now.size > was.size || dated || numbered || moved:
		return now, touched, nil
	default:
		// It may be a new file on a reused inode. A repeat is better than a loss.
		return now, replaced, nil
	}
}

func (e *entry) inspect(file afero.File) (stamp, comparison, error) {
	info, err := file.Stat()
	switch {
	case err != nil:
		return stamp{}, missing, err
	case !info.Mode().IsRegular():
		return stamp{}, replaced, nil
	}
	return inspect(file, info, e.stamp, e.moved())
}

func sumEnds(file io.ReaderAt, size int64) (sum uint32, padded bool, err error) {
	ends := make([]byte, min(size, 2*endBytes))
	head, tail := ends[:min(size, endBytes)], ends[min(size, endBytes):]
	err = errors.Join(durable.ReadAt(file, head, 0), durable.ReadAt(file, tail, size-int64(len(tail))))
	return crc32.Checksum(ends, castagnoli), bytes.HasSuffix(ends, []byte{0, 0, 0, 0}), err
}

// compare tells how the file that has the given name compares with an entry's.
func (s *Source) compare(name string, e *entry) (comparison, error) {
	file, err := s.open(name)
	if identity.Absent(err) {
		return missing, nil
	} else if err != nil {
		return missing, err
	}
	defer file.Close()
	_, compared, err := e.inspect(file)
	return compared, err
}

// showsReuse reports whether a new file on the same inode would be told from this one.
func (s stamp) showsReuse() bool { return s.born != 0 || s.inodeGeneration != 0 }

// encode writes the fields that a mark of version 1 has.
func (s stamp) encode(w *varint.Writer) {
	w.Uint(s.inode)
	w.Int(s.born)
	w.Int(s.modified)
	w.Int(s.size)
	w.Uint(uint64(s.ends))
}

func (s *stamp) decode(r *varint.Reader) {
	*s = stamp{inode: r.Uint(), born: r.Int(), modified: r.Int(), size: r.Size(), ends: r.Uint32()}
}
