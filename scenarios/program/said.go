package program

import (
	"bytes"
	"hash/maphash"
	"io"
	"sync"
	"unicode"
)

// said remembers the lines that a program has printed, so as to tell one that is new. Lines that
// differ only in their digits, as in times and counts, are the same.
type said struct {
	// streams are those of the present life.
	streams []*saidStream

	mu    sync.Mutex
	known map[uint64]bool
	// While it is listening no line is added, and news is the last that was not known.
	listening bool
	news      string
}

// These bound the memory that a flood takes.
const (
	mostKnownLines = 1 << 20
	longestNews    = 4 << 10
)

var saidSeed = maphash.MakeSeed()

// stream returns a writer for one output of one life.
func (s *said) stream() io.Writer {
	stream := &saidStream{said: s}
	s.streams = append(s.streams, stream)
	return stream
}

type saidStream struct {
	*said
	line []byte
}

func (s *saidStream) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		s.line = append(s.line, part[:min(len(part), longestNews-len(s.line))]...)
		if part[len(part)-1] == '\n' {
			s.endLine()
		}
	}
	return len(p), nil
}

func (s *saidStream) endLine() {
	s.note(bytes.TrimSpace(s.line))
	s.line = s.line[:0]
}

func (s *said) note(line []byte) {
	sum := maphash.Bytes(saidSeed, bytes.Join(bytes.FieldsFunc(line, unicode.IsDigit), nil))
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.known[sum] || len(line) == 0:
	case s.listening:
		s.news = string(line)
	case len(s.known) < mostKnownLines:
		if s.known == nil {
			s.known = map[uint64]bool{}
		}
		s.known[sum] = true
	}
}

func (s *said) listenForNews() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listening = true
}

// takeNews comes at the end of each life, and stops listening if there is any.
func (s *said) takeNews() (news string) {
	for _, stream := range s.streams {
		stream.endLine()
	}
	s.streams = nil
	s.mu.Lock()
	defer s.mu.Unlock()
	news, s.news, s.listening = s.news, "", s.listening && s.news == ""
	return news
}
