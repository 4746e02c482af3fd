package crashtest

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

// A markCounter is one word of memory that both processes map. It holds the number of acks
// of the latest run that made any, below that run's serial number. The helper reads it
// while it holds a call of the workload, so it sees every ack that came before that call.
type markCounter struct{ word *atomic.Uint64 }

const markSize = 8

func mapMarks(file *os.File) (*markCounter, error) {
	memory, err := unix.Mmap(int(file.Fd()), 0, markSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("mapping the count of acks: %w", err)
	}
	m := &markCounter{(*atomic.Uint64)(unsafe.Pointer(&memory[0]))}
	// The mapping lasts as long as any ack function that a stray goroutine may still hold.
	runtime.AddCleanup(m, func(memory []byte) { _ = unix.Munmap(memory) }, memory)
	return m, nil
}

func (m *markCounter) set(serial uint32, count int) { m.word.Store(uint64(serial)<<32 | uint64(count)) }

func (m *markCounter) get(serial uint32) int {
	if word := m.word.Load(); uint32(word>>32) == serial {
		return int(uint32(word))
	}
	return 0
}

// An ackLog holds the acks of each run of one search.
type ackLog struct {
	marks *markCounter

	mu   sync.Mutex
	runs map[search.RunID][]string
	// open is the serial number of the run whose acks still count, or zero.
	open uint32
}

// begin returns the ack function of a run. It works until end, and does nothing after that.
func (l *ackLog) begin(run search.RunID, serial uint32) (ack func(string)) {
	if run == search.NoRun {
		return func(string) {}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open, l.runs[run] = serial, nil
	return func(text string) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.open == serial {
			l.runs[run] = append(l.runs[run], text)
			l.marks.set(serial, len(l.runs[run]))
		}
	}
}

// end must wait until the helper has stopped recording. A goroutine that outlives its
// function could otherwise have its calls recorded without the acks between them.
func (l *ackLog) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open = 0
}

// acked returns a list that the caller may change.
func (l *ackLog) acked(all []promised) (acked []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range all {
		acked = append(acked, l.runs[p.Run][:p.Count]...)
	}
	return acked
}
