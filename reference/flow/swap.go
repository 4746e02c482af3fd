package flow

// The body of a swap file is a list of records, in order. Its checksum is also
// kept in the change that attaches it, so no other swap file can pass for it.

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/internal/varint"
)

const swapMagic = "SWFS"

// swapOut writes out the overflow of q. The records stay available until their
// file is durable, so a failure costs only memory.
func (r *Repository) swapOut(q *queue) error {
	// A commit has no reason to wait for someone else's swap file.
	if !q.swapping.TryLock() {
		return nil
	}
	defer q.swapping.Unlock()
	for {
		r.mu.Lock()
		records := q.overflow(r.options.SwapThreshold, r.options.SwapSize)
		if len(records) == 0 {
			r.mu.Unlock()
			return nil
		}
		r.state.lastSwap++
		number := r.state.lastSwap
		r.mu.Unlock()

		if err := r.writeAndAttach(q, number, records); err != nil {
			return fmt.Errorf("swap out from queue %q: %w", q.name, err)
		}
	}
}

func (r *Repository) writeAndAttach(q *queue, number uint64, records []*record) error {
	written, err := r.writeSwap(number, records)

	r.mu.Lock()
	defer r.mu.Unlock()
	// A session may have taken one of the records meanwhile.
	if err == nil && q.allAvailable(records) {
		if err = r.journalAndApply(&change{removed: slots(records), attached: []*swap{written}}); err == nil {
			return nil
		}
	}
	if err != nil {
		q.swapRetryAfter = r.options.SwapSize
	}
	r.obsolete = append(r.obsolete, obsoleteFile{path: r.swaps.path(number)})
	return err
}

// swapIn loads the oldest swap file of q, if Get still needs it.
func (r *Repository) swapIn(q *queue) error {
	q.swapping.Lock()
	defer q.swapping.Unlock()
	r.mu.Lock()
	oldest := q.nextSwap()
	r.mu.Unlock()
	if oldest == nil {
		return nil
	}
	records, err := r.readSwap(oldest)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.journalAndApply(&change{added: records, detached: []*swap{oldest}})
}

func (r *Repository) writeSwap(number uint64, records []*record) (*swap, error) {
	var body varint.Writer
	encodeList(&body, records, (*record).encode)
	data := seal(swapMagic, body)

	var containers []uint64
	for _, each := range records {
		if each.claim.container != noContainer {
			containers = append(containers, each.claim.container)
		}
	}
	slices.Sort(containers)
	return &swap{
		queue: records[0].queue, number: number, checksum: uint64(trailer(data)),
		files: int64(len(records)), first: records[0].place, last: records[len(records)-1].place,
		// Without the clone, the array with an entry for each record would stay.
		containers: slices.Clone(slices.Compact(containers)),
	}, durable.WriteFile(r.fs, r.swaps.path(number), data)
}

func (r *Repository) readSwap(s *swap) ([]*record, error) {
	records, checksum, err := r.readSwapFile(s.number)
	if err == nil && (checksum != s.checksum || !s.describes(records)) {
		return nil, damaged(r.swaps.path(s.number), errors.New("it is not the file that was swapped out"))
	}
	return records, err
}

func (r *Repository) readSwapFile(number uint64) (records []*record, checksum uint64, err error) {
	path := r.swaps.path(number)
	data, err := afero.ReadFile(r.fs, path)
	if err != nil {
		return nil, 0, readFailure(path, err)
	}
	body, err := unseal(path, swapMagic, data)
	if err != nil {
		return nil, 0, err
	}
	d := varint.NewReader(body)
	records = decodeList(d, decodeRecord)
	if err := d.Finish(); err != nil {
		return nil, 0, damaged(path, err)
	}
	return records, uint64(trailer(data)), nil
}

// describes reports whether these are the records that were swapped out as s.
func (s *swap) describes(records []*record) bool {
	for i, r := range records {
		if r.queue != s.queue || i > 0 && r.place <= records[i-1].place {
			return false
		}
	}
	n := len(records)
	return n > 0 && int64(n) == s.files && records[0].place == s.first && records[n-1].place == s.last
}
