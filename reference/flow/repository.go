package flow

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/wal"
)

const (
	checkpointName = "checkpoint"
	journalName    = "journal"
)

// A Repository holds queues of flow files. It is safe for concurrent use.
type Repository struct {
	fs      afero.Fs
	options Options
	lock    io.Closer
	journal *wal.Log
	store   *store
	swaps   numberedFiles
	group   commitGroup

	// busy counts the calls that may change the disk, which Close waits for.
	busy sync.WaitGroup
	// checkpointing is taken before mu. It guards marked, the time at which the journal
	// was last maintained.
	checkpointing sync.Mutex
	marked        time.Time

	// mu guards the rest, and keeps the journal in the state's order.
	mu     sync.Mutex
	closed bool
	state  *state
	// journaled is the offset after the last change appended, durable or not.
	journaled uint64
	// submitted has, by offset, the commits that are not yet in the state.
	submitted map[uint64][]byte
	schedule  schedule
	obsolete  []obsoleteFile
	// listings counts the calls of Each under way, during which nothing is freed.
	listings int
}

// Open recovers the repository in options.Dir, or creates one. It verifies the
// checkpoint and the journal after it. Swap files and content are verified when
// they are read.
func Open(fs afero.Fs, options Options) (*Repository, error) {
	r, err := lock(fs, options)
	if err == nil {
		if err = r.recover(); err != nil {
			// The first error says why; closing has nothing to add.
			_ = r.release()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open flow repository %q: %w", options.Dir, err)
	}
	return r, nil
}

// lock returns a Repository that has yet to read anything.
func lock(fs afero.Fs, options Options) (*Repository, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	r := &Repository{
		fs: fs, options: options, state: newState(options.Queues),
		submitted: map[uint64][]byte{}, schedule: schedule{at: options.Now()}, marked: options.Now(),
	}
	r.group.waiters.Init(&r.group.mu)
	r.swaps = numberedFiles{fs, r.path("swap")}
	r.store = &store{numberedFiles: numberedFiles{fs, r.path("content")}, limit: options.SegmentBytes, containers: map[uint64]*container{}}
	if err := durable.MkdirAll(fs, options.Dir); err != nil {
		return nil, err
	}
	if r.lock, err = durable.Lock(fs, r.path("lock")); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Repository) release() (err error) {
	if r.journal != nil {
		err = r.journal.Close()
	}
	return errors.Join(err, r.lock.Close())
}

// Cut returns what Open removed from the end of the journal, if anything.
// Normally that is a commit that a crash interrupted. See wal.Cut for why a caller
// should log it.
func (r *Repository) Cut() (wal.Cut, bool) { return r.journal.Cut() }

// Close waits for the calls under way, makes submitted commits durable and
// releases the directory. Other open sessions are as if rolled back. If the
// journal had failed, Close returns that failure.
func (r *Repository) Close() error {
	r.mu.Lock()
	closed := r.closed
	r.closed = true
	r.mu.Unlock()
	if closed {
		return ErrClosed
	}
	r.busy.Wait()
	r.store.close()
	if err := r.release(); err != nil {
		return fmt.Errorf("close flow repository %q: %w", r.options.Dir, err)
	}
	return nil
}

func (r *Repository) path(name string) string { return filepath.Join(r.options.Dir, name) }

// enter must be paired with busy.Done, unless it fails.
func (r *Repository) enter() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return ErrClosed
	}
	r.busy.Add(1)
	return nil
}

// append journals an encoded change, without waiting for it. It needs mu.
func (r *Repository) append(encoded []byte) (uint64, error) {
	offset, err := r.journal.Append(encoded)
	if err != nil {
		return 0, err
	}
	r.journaled = offset + 1
	r.schedule.growth += int64(len(encoded))
	return offset, nil
}

// journalAndApply journals c and applies it at once. It needs mu. A swap needs no sync of
// its own: losing it loses no flow file, and the commits that rely on it come
// later in the journal.
func (r *Repository) journalAndApply(c *change) error {
	if _, err := r.append(c.encode()); err != nil {
		return err
	}
	for _, s := range c.detached {
		r.obsolete = append(r.obsolete, obsoleteFile{path: r.swaps.path(s.number), after: r.journaled})
	}
	return r.state.apply(c)
}

// flush returns once the journal is durable below offset.
func (r *Repository) flush(offset uint64) error {
	if offset == 0 {
		return nil
	}
	return r.journal.Wait(offset - 1)
}
