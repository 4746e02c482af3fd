package jafka

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/afero"
)

const segmentSuffix = ".jafka"

// A segment is a file of frames, named after the offset of its first byte.
type segment struct {
	file        afero.File
	start, size int64
	// readable is how much of it consumers may see.
	readable int64
}

func (s *segment) end() int64 { return s.start + s.size }

func (s *segment) read() ([]byte, error) {
	data := make([]byte, s.readable)
	n, err := io.ReadFull(io.NewSectionReader(s.file, 0, s.readable), data)
	return data[:n], err
}

// repair cuts the segment at its first bad frame, whatever follows that. What it
// keeps may not be on disk yet, so consumers see it after the next flush.
func (s *segment) repair() error {
	rest, err := s.read()
	if err != nil {
		return err
	}
	for err == nil {
		_, rest, err = cutFrame(rest)
	}
	if errors.Is(err, errMagic) {
		return err
	}
	s.size, s.readable = s.size-int64(len(rest)), 0
	return s.file.Truncate(s.size)
}

// A partition is one directory of segments, oldest first.
type partition struct {
	fs           afero.Fs
	dir          string
	segmentBytes int64
	segments     []*segment
	// unflushed counts the messages since the last sync.
	unflushed int
}

func (p *partition) last() *segment { return p.segments[len(p.segments)-1] }

func (p *partition) load(repair bool) error {
	if err := p.fs.MkdirAll(p.dir, 0o755); err != nil {
		return err
	}
	// Names of one width sort as their numbers do.
	entries, err := afero.ReadDir(p.fs, p.dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		digits, ok := strings.CutSuffix(entry.Name(), segmentSuffix)
		if !ok {
			continue
		}
		start, err := strconv.ParseInt(digits, 10, 64)
		if err != nil {
			return err
		}
		if len(p.segments) > 0 && p.last().end() != start {
			return fmt.Errorf("segments do not join: one ends at %d and the next starts at %d", p.last().end(), start)
		}
		if err := p.open(start, entry.Size()); err != nil {
			return err
		}
	}
	switch {
	case len(p.segments) == 0:
		return p.open(0, 0)
	case repair:
		return p.last().repair()
	default:
		return nil
	}
}

func (p *partition) open(start, size int64) error {
	file, err := p.fs.OpenFile(path.Join(p.dir, fmt.Sprintf("%020d%s", start, segmentSuffix)), os.O_RDWR|os.O_CREATE, 0o644)
	if err == nil {
		p.segments = append(p.segments, &segment{file: file, start: start, size: size, readable: size})
	}
	return err
}

func (p *partition) append(frames []byte, messages int) error {
	s := p.last()
	for goal := s.size + int64(len(frames)); s.size < goal; {
		// To the system call, a write that stores something is short and has not
		// failed. The next round starts from the batch's first byte again.
		n, err := s.file.WriteAt(frames, s.size)
		if n == 0 {
			return err
		}
		s.size += int64(n)
	}
	p.unflushed += messages
	full := s.size > p.segmentBytes
	if full || p.unflushed >= flushMessages {
		if err := p.flush(); err != nil {
			return err
		}
	}
	if full {
		return p.roll()
	}
	return nil
}

func (p *partition) flush() error {
	s := p.last()
	if s.readable == s.size {
		return nil
	}
	if err := s.file.Sync(); err != nil {
		return err
	}
	s.readable, p.unflushed = s.size, 0
	return nil
}

func (p *partition) roll() error { return p.open(p.last().end(), 0) }

// expired counts the segments that were last changed before a time, wherever they
// stand in the log.
func (p *partition) expired(before time.Time) (count int, err error) {
	for _, s := range p.segments {
		info, err := s.file.Stat()
		if err != nil {
			return 0, err
		}
		if info.ModTime().Before(before) {
			count++
		}
	}
	return count, nil
}

// surplus counts the oldest segments without which the log still has keep bytes.
func (p *partition) surplus(keep int64) (count int) {
	var total int32 // As narrow as the original's.
	for _, s := range p.segments {
		total += int32(s.size)
	}
	for spare := int64(total) - keep; count < len(p.segments) && spare >= p.segments[count].size; count++ {
		spare -= p.segments[count].size
	}
	return count
}

// dropOldest always leaves an empty or unexpired segment to append to.
func (p *partition) dropOldest(count int) error {
	if count == len(p.segments) {
		if p.last().size == 0 {
			count--
		} else if err := p.roll(); err != nil {
			return err
		}
	}
	var err error
	for _, s := range p.segments[:count] {
		err = errors.Join(err, s.file.Close(), p.fs.Remove(s.file.Name()))
	}
	p.segments = p.segments[count:]
	return err
}

func (p *partition) close() error {
	err := p.last().file.Sync()
	for _, s := range p.segments {
		err = errors.Join(err, s.file.Close())
	}
	return err
}
