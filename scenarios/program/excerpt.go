package program

import (
	"fmt"
	"strings"
	"sync"
)

// An excerpt keeps the start and the end of what is written to it.
type excerpt struct {
	mu         sync.Mutex
	head, tail []byte
	total      int64
}

// excerptPart is how much is kept of each end.
const excerptPart = 32 << 10

func (e *excerpt) Write(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.total += int64(len(p))
	n := min(len(p), excerptPart-len(e.head))
	e.head = append(e.head, p[:n]...)
	if e.tail = append(e.tail, p[n:]...); len(e.tail) > 2*excerptPart {
		e.tail = append(e.tail[:0], e.tail[len(e.tail)-excerptPart:]...)
	}
	return len(p), nil
}

func (e *excerpt) reset() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.head, e.tail, e.total = nil, nil, 0
}

func (e *excerpt) size() int64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.total
}

func (e *excerpt) String() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	tail := e.tail[max(0, len(e.tail)-excerptPart):]
	if missing := e.total - int64(len(e.head)+len(tail)); missing > 0 {
		return fmt.Sprintf("%s\n[%d bytes left out]\n%s", e.head, missing, tail)
	}
	return string(e.head) + string(tail)
}

func lastLine(output string) string {
	output = strings.TrimSpace(output)
	return output[strings.LastIndexByte(output, '\n')+1:]
}
