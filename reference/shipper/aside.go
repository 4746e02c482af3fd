package shipper

// A record that is set aside is a file of its own, so that setting it aside again after
// a crash changes nothing, and so that each can be mended or sent again by itself.
//
//	refused/STREAM-SEQUENCE.record    the record and an LF; STREAM is cut to 8 characters
//	refused/.STREAM-SEQUENCE.record.headers    its headers as a JSON object, if it has any

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/internal/durable"
)

const refusedDir = "refused"

// RefusedDir returns the directory that holds the records which a sink refused while it
// took others. The shipper only adds to it, so its files can be moved or removed at any time.
func RefusedDir(stateDir string) string { return filepath.Join(stateDir, refusedDir) }

func refusedName(stream string, sequence uint64) string {
	return fmt.Sprintf("%.8s-%012d.record", stream, sequence)
}

// keepRefused durably stores a run of one record, and returns its path.
func (s *store) keepRefused(sequence uint64, run feed.Run) (path string, err error) {
	stream, _ := s.streamOf(sequence)
	dir, name, record := RefusedDir(s.dir), refusedName(stream, sequence), run.Records[0]
	path = filepath.Join(dir, name)
	headers := map[string]string{}
	for _, header := range run.Headers {
		headers[header.Name] = header.Value
	}
	if run.OffsetHeader != "" {
		headers[run.OffsetHeader] = strconv.FormatInt(record.Offset, 10)
	}
	if err = s.fs.MkdirAll(dir, 0o750); err == nil {
		err = durable.SyncDir(s.fs, s.dir)
	}
	if err == nil && len(headers) > 0 {
		// A map of strings always has an encoding.
		text, _ := json.Marshal(headers)
		err = durable.WriteFile(s.fs, filepath.Join(dir, "."+name+".headers"), append(text, '\n'))
	}
	// Whoever reads the records must not meet a half-written one.
	draft := filepath.Join(dir, ".draft")
	if err == nil {
		err = durable.WriteFile(s.fs, draft, slices.Concat(record.Body, []byte{'\n'}))
	}
	if err == nil {
		err = s.fs.Rename(draft, path)
	}
	if err == nil {
		err = durable.SyncDir(s.fs, dir)
	}
	if err != nil {
		return "", fmt.Errorf("set record %d aside: %w", sequence, err)
	}
	return path, nil
}
