package taildir

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/reference/internal/identity"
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

func (f flumeFile) compare(other flumeFile) int {
	return cmp.Or(strings.Compare(f.path, other.path), cmp.Compare(f.inode, other.inode))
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

// importFlume applies Flume's positions to the files that are known, if that is
// still to be done, and returns those of the files that are new.
func (s *Source) importFlume() map[identity.Key]int64 {
	if !s.start.importing {
		return nil
	}
	known, truncated := make(map[uint64]bool), make(map[uint64]bool)
	for _, g := range s.generations {
		if known[g.inode] = true; g.state == detached {
			truncated[g.truncatedInode] = true
		}
	}
	offsets := make(map[identity.Key]int64)
	for _, file := range slices.SortedFunc(maps.Keys(s.start.flume), flumeFile.compare) {
		offset := s.start.flume[file]
		// Asking the filesystem lets Flume's path differ from the group's by a link.
		status, err := s.view.stat(file.path)
		there := err == nil && status.Inode == file.inode
		matched := slices.ContainsFunc(s.matchesWith(file.inode), func(m match) bool { return m.status.Key == status.Key })
		switch g := s.scan.claims[status.Key]; {
		case truncated[file.inode]:
			// The offset may be one in the old content. A repeat is better than a loss.
		case there && g != nil:
			s.catchUp(g, offset, status.Size)
		case there && matched:
			offsets[status.Key] = offset
		case known[file.inode]:
		case s.scan.partial && s.groupOf(file.path) != nil && (there || err != nil && !identity.Absent(err)):
			// The import happens once, so the position has to wait for the fault to end.
			g = s.add(position{real: file.path, logPath: file.path, inode: file.inode, skip: offset})
			g.uncertain = true
			s.markDirty(g)
		default:
			s.options.Logger.Warn("one of Flume's positions fits no followed file; lines of that file may be repeated or missed",
				"path", file.path, "inode", file.inode, "offset", offset)
		}
	}
	return offsets
}

// catchUp passes over what Flume has shipped since it was handed g's position.
func (s *Source) catchUp(g *generation, offset, size int64) {
	if g.format != "" || offset == 0 || offset < g.cursor.Offset || offset > size {
		return
	}
	_, g.cursor = s.lines.Flush(g.cursor)
	if offset > g.cursor.Offset {
		g.skip, g.original, g.shared, g.due = offset, 0, 0, true
	}
	s.markDirty(g)
}

// flumeEscapes are those that Flume makes and encoding/json does not.
var flumeEscapes = strings.NewReplacer("=", `\u003d`, "'", `\u0027`)

// ExportFlume turns a source's stored marks into a position file for Flume's
// TaildirSource. A record that is still being joined is left for Flume to read.
// Compressed files and copies outside the groups are left out, as Flume reads neither.
func ExportFlume(marks map[string][]byte) ([]byte, error) {
	generations, err := readMarks(marks)
	if err != nil {
		return nil, fmt.Errorf("exporting positions: %w", err)
	}
	entries := []flumeEntry{}
	for _, g := range generations {
		if g.state == present && g.goneAt == 0 && g.format == "" && !g.outsideGroups {
			offset := max(g.cursor.Delivered(), g.skip)
			entries = append(entries, flumeEntry{Inode: new(int64(g.inode)), Pos: &offset, File: new(cmp.Or(g.matched, g.real))})
		}
	}
	data, err := json.Marshal(entries)
	return []byte(flumeEscapes.Replace(string(data))), err
}
