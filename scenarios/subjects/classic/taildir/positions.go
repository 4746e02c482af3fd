package taildir

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/spf13/afero"
)

// The position file is a JSON array with no white space, or no bytes at all:
//
//	[{"inode":12,"pos":14,"file":"/logs/a.log"}]
//
// The format is the original's, so it has no version.
const positionFile = "taildir_position.json"

// A position has pointers so that a missing key shows.
type position struct {
	Inode *uint64 `json:"inode"`
	Pos   *int64  `json:"pos"`
	File  *string `json:"file"`
}

// The original escapes these two, besides the three that encoding/json does.
var htmlEscapes = strings.NewReplacer("=", `\u003d`, "'", `\u0027`)

// writePositions empties the file and then fills it, with no sync.
func (s *source) writePositions() error {
	var positions []position
	for _, inode := range s.current {
		f := s.files[inode]
		positions = append(positions, position{&inode, &f.pos, &f.path})
	}
	text, err := json.Marshal(positions)
	if err != nil {
		return fmt.Errorf("encoding positions: %w", err)
	}
	file, err := s.env.FS.Create(path.Join(s.env.State, positionFile))
	if err != nil {
		return fmt.Errorf("writing positions: %w", err)
	}
	if len(positions) > 0 {
		_, err = file.WriteString(htmlEscapes.Replace(string(text)))
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("writing positions: %w", err)
	}
	return nil
}

// loadPositions applies the entries whose inode and path both match a file.
func (s *source) loadPositions() error {
	text, err := afero.ReadFile(s.env.FS, path.Join(s.env.State, positionFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("loading positions: %w", err)
	}
	for n, entry := range entriesBeforeTear(text) {
		var p position
		decoder := json.NewDecoder(bytes.NewReader(entry))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&p); err != nil {
			return fmt.Errorf("loading position %d: %w", n+1, err)
		}
		if p.Inode == nil || p.Pos == nil || p.File == nil {
			return fmt.Errorf("loading position %d: it needs an inode, a pos and a file", n+1)
		}
		if f := s.files[*p.Inode]; f != nil && f.path == *p.File {
			f.pos = *p.Pos
		}
	}
	return nil
}

func entriesBeforeTear(text []byte) (entries []json.RawMessage) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if first, _ := decoder.Token(); first != json.Delim('[') {
		return nil
	}
	for decoder.More() {
		var entry json.RawMessage
		if decoder.Decode(&entry) != nil {
			break
		}
		entries = append(entries, entry)
	}
	return entries
}
