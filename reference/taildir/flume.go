package taildir

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
)

// A flumeEntry is one element of Flume's position file. Java has no unsigned
// numbers, so a large inode number appears there as a negative one.
type flumeEntry struct {
	Inode *int64  `json:"inode"`
	Pos   *int64  `json:"pos"`
	File  *string `json:"file"`
}

// A flumeFile is all that Flume knows a file by. Both parts must match.
type flumeFile struct {
	inode uint64
	path  string
}

// parseFlume takes the entries before a tear, since Flume rewrites the file in
// place and a crash leaves it cut short or filled up with NULs.
func parseFlume(data []byte, logger *slog.Logger) (map[flumeFile]int64, error) {
	positions := make(map[flumeFile]int64)
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimRight(data, "\x00")))
	token, err := decoder.Token()
	if err == nil && token != json.Delim('[') {
		return nil, errors.New("want a JSON array")
	}
	for n := 1; err == nil && decoder.More(); n++ {
		var entry flumeEntry
		if err = decoder.Decode(&entry); err != nil {
			break
		}
		if entry.Inode == nil || entry.Pos == nil || entry.File == nil || *entry.Pos < 0 {
			return nil, fmt.Errorf("entry %d needs an inode, a file and a pos that is not negative", n)
		}
		positions[flumeFile{uint64(*entry.Inode), filepath.Clean(*entry.File)}] = *entry.Pos
	}
	if err == nil {
		_, err = decoder.Token()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		logger.Warn("Flume's position file is cut short; files that it lacks are not resumed", "entries", len(positions))
		return positions, nil
	}
	return positions, err
}

// ExportFlume turns a source's stored marks into a position file for Flume's
// TaildirSource. A record that is still being joined is left for Flume to read.
// gzip files and copies outside the groups are left out, as Flume reads neither.
func ExportFlume(marks map[string][]byte) ([]byte, error) {
	generations, err := readMarks(marks)
	if err != nil {
		return nil, fmt.Errorf("exporting positions: %w", err)
	}
	entries := []flumeEntry{}
	for _, g := range generations {
		if g.fate == present && !g.gzip && !g.borrowed {
			offset := max(g.cursor.Delivered(), g.skip)
			entries = append(entries, flumeEntry{Inode: new(int64(g.inode)), Pos: &offset, File: &g.matched})
		}
	}
	return json.Marshal(entries)
}
