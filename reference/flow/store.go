package flow

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
)

// A store appends content to containers. Content shorter than a chunk goes to one container that
// all sessions share, with its writes and syncs. Any other Write has a container to itself
// while it runs, so a slow source holds up nobody. A container from an earlier
// run is never appended to, which leaves recovery nothing to repair.
type store struct {
	numberedFiles
	limit int64

	// mu is taken after Repository.mu and container.syncing.
	mu         sync.Mutex
	containers map[uint64]*container
	shared     *container
	// idle containers have room, and no writer.
	idle []*container
	last uint64
}

type container struct {
	number uint64
	// file is nil once nothing more will be written or synced.
	file afero.File
	// end is where the last complete claim ends. Of a shared container, the last bytes
	// before that are still in pending.
	end     int64
	pending []byte
	// pins counts the writes whose sessions have not ended.
	pins    int
	retired bool

	// syncing guards the rest. Sessions that queue for it share one write and one sync.
	syncing         sync.Mutex
	written, synced int64
	spare           []byte
	padding         durable.Padding
	// failure is final, since a second sync would succeed and store nothing.
	failure error
}

// A writtenContent is content that a session has written, and the container that it
// pins. The zero value is empty content.
type writtenContent struct {
	claim     claim
	container *container
	end       int64
}

var spareChunks = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// write stores all of source. The caller must unpin the result.
func (s *store) write(source io.Reader) (writtenContent, error) {
	chunk, _ := spareChunks.Get().(*bytes.Buffer)
	defer spareChunks.Put(chunk)
	if err := readChunk(chunk, source); err != nil || chunk.Len() == 0 {
		return writtenContent{}, err
	}
	if chunk.Len() < chunkBytes {
		return s.writeShared(chunk.Bytes())
	}
	c, err := s.acquire()
	if err != nil {
		return writtenContent{}, err
	}
	d, err := c.append(chunk, source)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		c.retired = true
		c.unpin()
		return writtenContent{}, err
	}
	c.end = d.end
	if c.retired = c.retired || c.end >= s.limit; !c.retired {
		s.idle = append(s.idle, c)
	}
	return d, nil
}

// writeShared leaves the disk alone until a chunk's worth is pending.
func (s *store) writeShared(content []byte) (_ writtenContent, err error) {
	s.mu.Lock()
	if s.shared == nil || s.shared.retired {
		if s.shared, err = s.create(); err != nil {
			s.mu.Unlock()
			return writtenContent{}, err
		}
	}
	c := s.shared
	d := writtenContent{claim: claim{c.number, c.end, int64(len(content))}, container: c, end: c.end + int64(len(content)) + checksumBytes}
	c.pending = binary.BigEndian.AppendUint32(append(c.pending, content...), chunkChecksum(c.number, c.end, content))
	c.end, c.pins, c.retired = d.end, c.pins+1, d.end >= s.limit
	full := len(c.pending) >= chunkBytes
	s.mu.Unlock()
	if full {
		if err := s.flush(d); err != nil {
			s.unpin([]*container{c})
			return writtenContent{}, err
		}
	}
	return d, nil
}

func readChunk(chunk *bytes.Buffer, source io.Reader) error {
	chunk.Reset()
	if _, err := chunk.ReadFrom(io.LimitReader(source, chunkBytes)); err != nil {
		return fmt.Errorf("read the source: %w", err)
	}
	return nil
}

// append stores chunk and then the rest of source.
func (c *container) append(chunk *bytes.Buffer, source io.Reader) (writtenContent, error) {
	d := writtenContent{claim: claim{container: c.number, position: c.end}, container: c, end: c.end}
	for size := chunk.Len(); size > 0; size = chunk.Len() {
		stored := binary.BigEndian.AppendUint32(chunk.Bytes(), chunkChecksum(c.number, d.end, chunk.Bytes()))
		if err := durable.WriteAt(c.file, stored, d.end); err != nil {
			return writtenContent{}, err
		}
		d.claim.size += int64(size)
		d.end += int64(len(stored))
		// A source that has more after an EOF must not put a short chunk mid-claim.
		if size < chunkBytes {
			break
		}
		if err := readChunk(chunk, source); err != nil {
			return writtenContent{}, err
		}
	}
	return d, nil
}

// acquire returns a pinned container that nobody else will write to.
func (s *store) acquire() (*container, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.idle); n > 0 {
		c := s.idle[n-1]
		s.idle = s.idle[:n-1]
		c.pins++
		return c, nil
	}
	c, err := s.create()
	if err == nil {
		c.pins++
	}
	return c, err
}

// create needs mu.
func (s *store) create() (*container, error) {
	s.last++
	c := &container{number: s.last, end: contentHeaderBytes}
	// It is listed even if it fails, so that what the failure left is freed.
	s.containers[c.number] = c
	file, err := s.fs.OpenFile(s.path(c.number), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
	if err != nil {
		return nil, err
	}
	if err := durable.WriteAt(file, contentHeader(c.number), 0); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	c.file = file
	return c, nil
}

// flush puts d in its file, where a reader can find it.
func (s *store) flush(d writtenContent) error {
	c := d.container
	if c == nil {
		return nil
	}
	c.syncing.Lock()
	defer c.syncing.Unlock()
	if d.end <= c.written {
		return nil
	}
	return s.writePending(c)
}

// writePending needs c.syncing.
func (s *store) writePending(c *container) error {
	if c.failure != nil {
		return c.failure
	}
	s.mu.Lock()
	pending, end := c.pending, c.end
	c.pending, c.spare = c.spare[:0], pending
	s.mu.Unlock()
	if start := end - int64(len(pending)); start < end {
		err := durable.WriteAt(c.file, pending, start)
		if err == nil {
			err = c.padding.Extend(c.file, start, end, s.limit)
		}
		if err != nil {
			return s.fail(c, fmt.Errorf("write content: %w", err))
		}
	}
	c.written = end
	return nil
}

// sync makes d durable, along with all else that its container holds by now.
func (s *store) sync(d writtenContent) error {
	c := d.container
	if c == nil {
		return nil
	}
	c.syncing.Lock()
	defer c.syncing.Unlock()
	if d.end <= c.synced {
		return nil
	}
	if err := s.writePending(c); err != nil {
		return err
	}
	err := durable.SyncData(c.file)
	if err == nil && c.synced == 0 {
		err = durable.SyncDir(s.fs, s.dir)
	}
	if err != nil {
		return s.fail(c, fmt.Errorf("sync content: %w", err))
	}
	c.synced = c.written
	return nil
}

// fail needs c.syncing.
func (s *store) fail(c *container, err error) error {
	c.failure = err
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retire(c)
	return err
}

func (s *store) unpin(containers []*container) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range containers {
		c.unpin()
	}
}

func (c *container) unpin() {
	if c.pins--; c.pins == 0 && c.retired {
		c.close()
	}
}

func (s *store) retire(c *container) {
	c.retired = true
	s.idle = slices.DeleteFunc(s.idle, func(other *container) bool { return other == c })
}

func (c *container) close() {
	if c.file != nil {
		// All that a commit relies on has been synced, so an error loses nothing.
		_ = c.file.Close()
		c.file, c.pending, c.spare = nil, nil, nil
	}
}

// dropUnused forgets the containers that no session pins and that are not in
// uses, and returns their paths.
func (s *store) dropUnused(uses map[uint64]int) (paths []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var unused []uint64
	for number, c := range s.containers {
		if c.pins == 0 && uses[number] == 0 {
			unused = append(unused, number)
		}
	}
	slices.Sort(unused)
	for _, number := range unused {
		s.retire(s.containers[number])
		s.containers[number].close()
		delete(s.containers, number)
		paths = append(paths, s.path(number))
	}
	return paths
}

func (s *store) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, number := range slices.Sorted(maps.Keys(s.containers)) {
		s.containers[number].close()
	}
}
