package broker

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/internal/varint"
)

// A topic has a lock of its own, so that creating it holds up no other.
type topic struct {
	store     *store
	name, dir string
	options   TopicOptions

	mu         sync.Mutex
	closed     bool
	partitions atomic.Pointer[[]*partition]
}

func newTopic(s *store, name string) *topic {
	return &topic{store: s, name: name, dir: filepath.Join(s.Dir, topicsName, name), options: s.forTopic(name)}
}

// opened returns the partitions, or none if open has not succeeded.
func (t *topic) opened() []*partition {
	if partitions := t.partitions.Load(); partitions != nil {
		return *partitions
	}
	return nil
}

// open recovers the topic, or finishes creating it.
func (t *topic) open() ([]*partition, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return nil, ErrClosed
	}
	if partitions := t.opened(); partitions != nil {
		return partitions, nil
	}
	count, stored, err := t.ensurePartitions()
	if err != nil {
		return nil, err
	}
	partitions := make([]*partition, count)
	for i := range partitions {
		partitions[i] = &partition{store: t.store, options: t.options, dir: t.partitionDir(i)}
		if log, err := partitions[i].readable(); err != nil {
			t.store.Logger.Error("a partition is unavailable", "topic", t.name, "partition", i, "error", err)
		} else if i < stored && log.Created() {
			// A crash while the topic was being created leaves the same, so it is no error.
			t.store.Logger.Warn("a partition's directory was empty, so its offsets start from 0", "topic", t.name, "partition", i)
		}
	}
	t.partitions.Store(&partitions)
	return partitions, nil
}

// ensurePartitions returns the number of partitions, each of which has a directory, and how many
// of them the manifest already counted.
func (t *topic) ensurePartitions() (count, stored int, err error) {
	stored, err = readManifest(t.store.fs, t.dir)
	switch {
	case err != nil:
		return 0, 0, t.store.withAdvice(fmt.Errorf("read the manifest: %w", err))
	case stored >= t.options.Partitions:
		return stored, stored, nil
	}
	count, err = t.grow(stored)
	if err != nil && stored > 0 {
		// A full disk must not keep the old partitions from being read and trimmed.
		t.store.Logger.Error("a topic could not be given more partitions", "topic", t.name, "error", err)
		return stored, stored, nil
	} else if err != nil {
		return 0, 0, fmt.Errorf("create the topic: %w", err)
	}
	return count, stored, nil
}

// readManifest returns zero if there is none.
func readManifest(fs afero.Fs, dir string) (partitions int, err error) {
	err = readSealed(fs, filepath.Join(dir, manifestName), manifestKind, func(fields *varint.Reader) { partitions = fields.Below(MaxPartitions + 1) })
	return partitions, err
}

func (t *topic) grow(stored int) (count int, err error) {
	fs := t.store.fs
	for count = stored; count < MaxPartitions; count++ {
		if count < t.options.Partitions {
			err = fs.MkdirAll(t.partitionDir(count), 0o750)
		} else if _, err = fs.Stat(t.partitionDir(count)); errors.Is(err, os.ErrNotExist) {
			break
		}
		if err != nil {
			return 0, err
		}
	}
	if err := durable.SyncDir(fs, t.dir); err != nil {
		return 0, err
	}
	var fields varint.Writer
	fields.Uint(uint64(count))
	return count, durable.WriteFile(fs, filepath.Join(t.dir, manifestName), seal(manifestKind, fields))
}

func (t *topic) partitionDir(index int) string { return filepath.Join(t.dir, strconv.Itoa(index)) }

func (t *topic) close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	var errs []error
	for i, p := range t.opened() {
		err := p.close()
		annotate(&err, "close", t.name, i)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
