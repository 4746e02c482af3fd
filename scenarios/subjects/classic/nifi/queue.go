package nifi

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/spf13/afero"
)

// These are scaled down from 20,000 and 10,000.
const (
	swapThreshold = 4
	swapSize      = 3
)

// A swap file is a header and the flow files.
const (
	swapKind   = "swap file"
	swapDir    = "swap"
	swapSuffix = ".swap"
	partSuffix = ".part"
)

// A queue gives out its active flow files, then those of its swap files, and last
// its overflow.
type queue struct {
	*repository
	id               string
	active, overflow []flowFile
	// locations are oldest first.
	locations []string
}

// queueID has the length of the UUID that the original gives to a connection.
func queueID(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%x", sum[:18])
}

func inQueueOrder(a, b flowFile) int {
	return cmp.Or(cmp.Compare(a.content, b.content), cmp.Compare(a.id, b.id))
}

func (q *queue) put(f flowFile) {
	if len(q.active) < swapThreshold && len(q.overflow)+len(q.locations) == 0 {
		q.active = append(q.active, f)
		return
	}
	q.overflow = append(q.overflow, f)
	slices.SortFunc(q.overflow, inQueueOrder)
	// After an error they stay in memory, and the next arrival tries again.
	for len(q.overflow) >= swapSize && q.swapOut(q.overflow[:swapSize]) == nil {
		q.overflow = q.overflow[swapSize:]
	}
}

func (q *queue) swapOut(files []flowFile) error {
	location := fmt.Sprintf("%d-%s-%016x%s", q.env.Now().UnixMilli(), q.id, q.unique(), swapSuffix)
	name := q.swapPath(location)
	if err := writeFile(q.env.FS, name+partSuffix, appendFlowFiles(header(swapKind), files), false); err != nil {
		return err
	}
	// The original only logs a failed rename, and the queue takes the location.
	if q.env.FS.Rename(name+partSuffix, name) == nil {
		if err := q.log.commit(swapRecords(swapOut, files, location), true); err != nil {
			return err
		}
	}
	q.locations = append(q.locations, location)
	return nil
}

func swapRecords(a action, files []flowFile, location string) []record {
	records := make([]record, len(files))
	for i, f := range files {
		records[i] = record{a, f, location}
	}
	return records
}

func (q *queue) poll() (f flowFile, ok bool, err error) {
	for len(q.active) == 0 && len(q.locations) > 0 {
		if err := q.swapIn(); err != nil {
			return f, false, fmt.Errorf("swapping in: %w", err)
		}
	}
	if len(q.active) == 0 {
		q.active, q.overflow = q.overflow, nil
	}
	if len(q.active) == 0 {
		return f, false, nil
	}
	slices.SortFunc(q.active, inQueueOrder)
	f, q.active = q.active[0], q.active[1:]
	return f, true, nil
}

func (q *queue) swapIn() error {
	location := q.locations[0]
	files, err := q.readSwap(location)
	if err == nil && len(files) > 0 {
		err = q.log.commit(swapRecords(swapIn, files, location), true)
	}
	if err != nil {
		return err
	}
	q.active, q.locations = files, q.locations[1:]
	_ = q.env.FS.Remove(q.swapPath(location)) // The original only logs this.
	return nil
}

// all is what polling would give until the queue was empty.
func (q *queue) all() ([]flowFile, error) {
	files := slices.Clone(q.active)
	for _, location := range q.locations {
		swapped, err := q.readSwap(location)
		if err != nil {
			return nil, err
		}
		files = append(files, swapped...)
	}
	return append(files, q.overflow...), nil
}

func (r *repository) swapPath(location string) string {
	return path.Join(r.env.State, swapDir, location)
}

// readSwap gives what can be had of a file that is missing or cut short. The
// original logs the rest as lost, and goes on.
func (r *repository) readSwap(location string) ([]flowFile, error) {
	data, err := afero.ReadFile(r.env.FS, r.swapPath(location))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	d := &decoder{rest: data}
	d.header(swapKind)
	return d.flowFiles(), nil
}
