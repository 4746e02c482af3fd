package flow

// A repository's directory holds:
//
//	lock                      empty; held while the repository is open
//	checkpoint                the queues as of one offset in the journal
//	journal/                  a wal.Log with one change in each record
//	swap/<number>.swap        flow files from the middle of one queue
//	content/<number>.content  the content of many flow files
//	damaged/                  copies of what Salvage could not use
//
// The checkpoint and the journal alone say which swap and content files count.
// Such a file is durable before a change names it, and is removed only after
// the change that lets go of it is durable, so a crash leaves at worst a file
// that nothing names. Open removes those.
//
// A checkpoint, a swap file and the header of a content file are each sealed:
//
//	magic (4 bytes) | version (1) | body | CRC-32C of all before (4, big-endian)
//
// Every version keeps this envelope, so that a newer file is told from a damaged
// one. The bodies are in checkpoint.go, swap.go and content.go, and the journal's
// records in change.go. In them a number is an unsigned varint, a string is its
// length and bytes, and a list is its length and items. Nothing is compressed.

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/internal/varint"
)

const (
	formatVersion = 1
	checksumBytes = 4
	// envelopeBytes is what seal adds to a body.
	envelopeBytes = 4 + 1 + checksumBytes
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func seal(magic string, body []byte) []byte {
	data := make([]byte, 0, envelopeBytes+len(body))
	data = append(append(data, magic...), formatVersion)
	data = append(data, body...)
	return binary.BigEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

// unseal returns the body of data, which was read from path.
func unseal(path, magic string, data []byte) ([]byte, error) {
	if len(data) < envelopeBytes {
		return nil, damaged(path, fmt.Errorf("it has only %d bytes", len(data)))
	}
	covered := data[:len(data)-checksumBytes]
	if crc32.Checksum(covered, castagnoli) != trailer(data) {
		return nil, damaged(path, errors.New("its checksum is wrong"))
	}
	rest, ok := bytes.CutPrefix(covered, []byte(magic))
	if !ok {
		return nil, damaged(path, errors.New("it is another kind of file"))
	}
	if err := checkVersion(uint64(rest[0])); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return rest[1:], nil
}

// trailer returns the checksum that ends data.
func trailer(data []byte) uint32 {
	return binary.BigEndian.Uint32(data[len(data)-checksumBytes:])
}

var errVersion = errors.New("unknown format version")

func checkVersion(version uint64) error {
	if version != formatVersion {
		return fmt.Errorf("%w %d: this release reads version %d", errVersion, version, formatVersion)
	}
	return nil
}

func decodeList[T any](d *varint.Reader, item func(*varint.Reader) T) []T {
	items := make([]T, d.Count())
	for i := range items {
		items[i] = item(d)
	}
	return items
}

func encodeList[T any](w *varint.Writer, items []T, item func(T, *varint.Writer)) {
	w.Count(len(items))
	for _, each := range items {
		item(each, w)
	}
}

// numberedFiles is a directory of numbered files, whose extension is its own name.
type numberedFiles struct {
	fs  afero.Fs
	dir string
}

func (s numberedFiles) path(number uint64) string {
	return filepath.Join(s.dir, fmt.Sprintf("%020d.%s", number, filepath.Base(s.dir)))
}

// list returns the numbers of the files, and the paths of the drafts
// that a crash left. Names that we would not have made are left alone.
func (s numberedFiles) list() (numbers []uint64, drafts []string, err error) {
	names, err := durable.Names(s.fs, s.dir)
	for _, name := range names {
		digits, _, _ := strings.Cut(name, ".")
		number, _ := strconv.ParseUint(digits, 10, 63)
		switch path := filepath.Join(s.dir, name); path {
		case s.path(number):
			numbers = append(numbers, number)
		case s.path(number) + ".tmp":
			drafts = append(drafts, path)
		}
	}
	return numbers, drafts, err
}
