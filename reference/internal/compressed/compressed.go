// Package compressed tells compressed files and archives from text, and reads
// the formats that log rotation commonly uses: gzip, bzip2, xz and zstd.
//
// The other formats are only recognised, so that a source can say why it passes
// a file over and need not ship its bytes as lines.
package compressed

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/zstd"
)

// A Format is the usual name of a file format. The zero value is plain text.
type Format string

// The formats that can be read.
const (
	Plain Format = ""
	Gzip  Format = "gzip"
	Bzip2 Format = "bzip2"
	XZ    Format = "xz"
	Zstd  Format = "zstd"
)

// HeadSize is how much of a file's start Detect can make use of.
const HeadSize = 512

// No signature holds an LF, so a file's first line is enough to find it.
var signatures = []struct {
	format Format
	offset int
	magic  string
}{
	{Gzip, 0, "\x1f\x8b\x08"},
	{XZ, 0, "\xfd7zXZ\x00"},
	{Zstd, 0, "\x28\xb5\x2f\xfd"},
	{Zstd, 0, "\x50\x2a\x4d\x18"}, // pzstd starts with a skippable frame.
	{"lz4", 0, "\x04\x22\x4d\x18"},
	{"lz4", 0, "\x02\x21\x4c\x18"},
	{"lzip", 0, "LZIP\x01"},
	{"lzma", 0, "\x5d\x00\x00"},
	{"lzop", 0, "\x89LZO\x00"},
	{"compress", 0, "\x1f\x9d"},
	{"snappy", 0, "\xff\x06\x00\x00sNaPpY"},
	{"s2", 0, "\xff\x06\x00\x00S2sTwO"},
	{"zip", 0, "PK\x03\x04"},
	{"7z", 0, "7z\xbc\xaf\x27\x1c"},
	{"rar", 0, "Rar!\x1a\x07"},
	{"tar", 257, "ustar\x00"},
	{"tar", 257, "ustar  \x00"},
	{"systemd journal", 0, "LPKSHHRH"},
}

// These formats have no signature, so only the name gives them away.
var suffixes = map[string]Format{".br": "brotli", ".zz": "zlib", ".gpg": "OpenPGP", ".age": "age", ".enc": "encrypted"}

// A compressor can stand still in the middle of its signature. Then the name has to help.
var begun = map[string]struct {
	format Format
	magic  string
}{".gz": {Gzip, "\x1f\x8b\x08"}, ".xz": {XZ, "\xfd7zXZ\x00"}, ".zst": {Zstd, "\x28\xb5\x2f\xfd"}, ".bz2": {Bzip2, "BZh91AY&SY"}}

// Detect returns the format of the file with the given name that starts with
// head. Text is never taken for anything else because of its name alone.
func Detect(name string, head []byte) Format {
	for _, s := range signatures {
		if len(head) > s.offset && bytes.HasPrefix(head[s.offset:], []byte(s.magic)) {
			return s.format
		}
	}
	// "BZh" and a digit could start a line, so the magic of the first block, or of the end, has to follow.
	if len(head) >= 10 && string(head[:3]) == "BZh" && slices.Contains([]string{"1AY&SY", "\x17rE8P\x90"}, string(head[4:10])) {
		return Bzip2
	}
	if b := begun[filepath.Ext(name)]; len(head) > 0 && strings.HasPrefix(b.magic, string(head)) {
		return b.format
	}
	if format, named := suffixes[filepath.Ext(name)]; named && !isText(head) {
		return format
	}
	return Plain
}

func isText(head []byte) bool {
	if len(head) >= HeadSize {
		head = head[:HeadSize]
		// The cut may have split a character.
		for cut := 1; cut < utf8.UTFMax && !utf8.Valid(head); cut++ {
			head = head[:len(head)-1]
		}
	}
	return utf8.Valid(head)
}

// Readable reports whether NewReader can decompress the format.
func (f Format) Readable() bool { return f == Gzip || f == Bzip2 || f == XZ || f == Zstd }

// NewReader returns the content of src. The reader starts no goroutines. A file
// that is cut short gives [io.ErrUnexpectedEOF]. Checksums come after the bytes
// that they cover, so content is known to be right only at [io.EOF].
func (f Format) NewReader(src io.Reader) (io.Reader, error) {
	switch f {
	case Gzip:
		return gzip.NewReader(src)
	case Bzip2:
		return bzip2.NewReader(src), nil
	case XZ:
		return newXZReader(src)
	case Zstd:
		return zstd.NewReader(src, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true))
	default:
		return nil, fmt.Errorf("reading %s: %w", f, errors.ErrUnsupported)
	}
}

// NewMemberReader is like NewReader, but ends after one member of a gzip file
// and leaves src just past it. Programs append members to a gzip log as it
// grows. In the other formats all of src counts as one member.
func (f Format) NewMemberReader(src *bufio.Reader) (io.Reader, error) {
	if _, err := src.Peek(1); err != nil {
		return nil, err
	}
	member, err := f.NewReader(src)
	if stream, ok := member.(*gzip.Reader); ok && err == nil {
		stream.Multistream(false)
	}
	return member, err
}
