package scenarios

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"

	"github.com/shipwreck/shipwreck/internal/usertext"
)

// corpusBytes is as much of a log as is read. It is far more than scenarios use.
const corpusBytes = 8 << 20

const gzipMagic = "\x1f\x8b"

// LoadCorpus reads record bodies from a real log: the lines of its first 8 MiB
// that are not blank. The file may be compressed with gzip, be in UTF-16 with a byte
// order mark, or have CRLF line ends; any other bytes stay as they are.
func LoadCorpus(path string) ([][]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the corpus: %w", err)
	}
	defer f.Close()
	buffered := bufio.NewReader(f)
	var text io.Reader = buffered
	if magic, _ := buffered.Peek(2); string(magic) == gzipMagic {
		if text, err = gzip.NewReader(buffered); err != nil {
			return nil, fmt.Errorf("reading the corpus %s: %w", path, err)
		}
	}
	data, err := io.ReadAll(io.LimitReader(text, corpusBytes))
	if err != nil {
		return nil, fmt.Errorf("reading the corpus %s: %w", path, err)
	}
	cleaned := usertext.Clean(data)
	if brokenUpByNULs(cleaned) {
		return nil, fmt.Errorf("reading the corpus %s: %w", path, usertext.ErrNUL)
	}
	lines := bytes.Split(cleaned, []byte("\n"))
	if len(data) == corpusBytes {
		lines = lines[:len(lines)-1]
	}
	lines = slices.DeleteFunc(lines, func(line []byte) bool {
		// A file that began with such a line would rightly be taken for gzip.
		return len(bytes.TrimSpace(line)) == 0 || bytes.HasPrefix(line, []byte(gzipMagic))
	})
	if len(lines) == 0 {
		return nil, fmt.Errorf("the corpus %s has no line of text in its first %d MiB", path, corpusBytes>>20)
	}
	return lines, nil
}

// brokenUpByNULs reports whether NULs come every few bytes. Such a file has no lines to
// use, but a log with a hole or with a NUL here and there is a good corpus.
func brokenUpByNULs(text []byte) bool {
	const shortestMean = 8
	pieces, size := 0, 0
	for piece := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == 0 }) {
		pieces++
		size += len(piece)
	}
	return pieces > 2 && size/pieces < shortestMean
}

// corpusFor starts each scenario at another line, so that a run meets more of the log.
func corpusFor(scenario string, options Options) [][]byte {
	lines := options.Corpus
	if len(lines) == 0 {
		return nil
	}
	start := (uint64(crc32.ChecksumIEEE([]byte(scenario))) + options.Seed) % uint64(len(lines))
	return slices.Concat(lines[start:], lines[:start])
}
