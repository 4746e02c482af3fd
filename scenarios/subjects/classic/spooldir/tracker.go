package spooldir

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A tracker is an Avro container file, which is never synced:
//
//	header  magic, a map with the schema and the spooled file's path, marker
//	block   record count (1), size, offset, marker
//
// Numbers are zigzag varints, and a string is its length and its bytes. Each commit
// appends a block, and the last whole one counts.
type tracker struct {
	file   afero.File
	marker [markerBytes]byte
	target string
	offset int64
}

const (
	avroMagic   = "Obj\x01"
	avroSchema  = `{"type":"record","name":"Position","fields":[{"name":"offset","type":"long"}]}`
	markerBytes = 16
)

// openTracker compacts the tracker that is there, and keeps it if it has the same
// path. Nothing else says whether it is about the same file.
func openTracker(env subject.Env, name, target string) (*tracker, error) {
	data, err := afero.ReadFile(env.FS, name)
	if errors.Is(err, fs.ErrNotExist) {
		return createTracker(env, name, target)
	} else if err != nil {
		return nil, err
	}
	old, err := parseTracker(data)
	if err != nil {
		return nil, err
	}
	draft := name + ".tmp"
	t, err := createTracker(env, draft, old.target)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(t.store(old.offset), t.file.Close()); err != nil {
		return nil, err
	}
	if err := env.FS.Rename(draft, name); err != nil {
		return nil, err
	}
	if t.target == target {
		t.file, err = env.FS.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
		return t, err
	}
	if err := env.FS.Remove(name); err != nil {
		return nil, err
	}
	return createTracker(env, name, target)
}

func createTracker(env subject.Env, name, target string) (t *tracker, err error) {
	t = &tracker{target: target}
	if _, err := io.ReadFull(env.Rand, t.marker[:]); err != nil {
		return nil, fmt.Errorf("drawing a marker: %w", err)
	}
	metadata := []string{"avro.schema", avroSchema, "file", target}
	header := binary.AppendVarint([]byte(avroMagic), int64(len(metadata)/2))
	for _, text := range metadata {
		header = appendSized(header, []byte(text))
	}
	header = append(binary.AppendVarint(header, 0), t.marker[:]...)
	if t.file, err = env.FS.Create(name); err != nil {
		return nil, err
	}
	if _, err := t.file.Write(header); err != nil {
		return nil, errors.Join(err, t.file.Close())
	}
	return t, nil
}

func (t *tracker) store(offset int64) error {
	block := appendSized(binary.AppendVarint(nil, 1), binary.AppendVarint(nil, offset))
	if _, err := t.file.Write(append(block, t.marker[:]...)); err != nil {
		return fmt.Errorf("storing an offset: %w", err)
	}
	t.offset = offset
	return nil
}

func appendSized(to, data []byte) []byte {
	return append(binary.AppendVarint(to, int64(len(data))), data...)
}

var errTornHeader = errors.New("its header is torn")

func parseTracker(data []byte) (*tracker, error) {
	rest, whole := bytes.CutPrefix(data, []byte(avroMagic))
	c, t := cursor{rest: rest, torn: !whole}, &tracker{}
	for pairs := c.number(); pairs > 0 && !c.torn; pairs-- {
		if key, value := c.sized(), c.sized(); string(key) == "file" {
			t.target = string(value)
		}
	}
	endOfMap, marker := c.number(), c.take(markerBytes)
	if c.torn || endOfMap != 0 || t.target == "" {
		return nil, errTornHeader
	}
	for {
		records, block := c.number(), c.sized()
		if !bytes.Equal(c.take(markerBytes), marker) || c.torn || records != 1 {
			return t, nil
		}
		t.offset, _ = binary.Varint(block)
	}
}

// A cursor reads Avro values. Once it is torn, they mean nothing.
type cursor struct {
	rest []byte
	torn bool
}

func (c *cursor) number() int64 {
	n, size := binary.Varint(c.rest)
	c.torn = c.torn || size <= 0
	c.take(int64(size))
	return n
}

func (c *cursor) sized() []byte { return c.take(c.number()) }

func (c *cursor) take(n int64) (taken []byte) {
	if c.torn = c.torn || n < 0 || n > int64(len(c.rest)); !c.torn {
		taken, c.rest = c.rest[:n], c.rest[n:]
	}
	return taken
}
