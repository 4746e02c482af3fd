package wal

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
)

// SalvageOptions tune Salvage.
type SalvageOptions struct {
	// KeepDir takes the copies of damaged segments. Empty means "damaged" in the log's
	// directory.
	KeepDir string
	// Reached is an offset up to which the log is known to have had records.
	Reached uint64
	// Renumber keeps sound records whose offsets can no longer be worked out, at the
	// highest that they can have had. Without it they are lost, so that no offset ever
	// names two records.
	Renumber bool
	// Rand supplies the segments' salts. Nil means crypto/rand.
	Rand io.Reader
}

// A Repair is a damaged file that a salvage has replaced.
type Repair struct {
	// Damage is the first that the file had.
	Damage error
	// Kept is the path of a copy of the file as it was, or empty if it had no bytes.
	Kept string
	// Lost are the offsets that now have no record. Damage to headers alone may cost none.
	Lost []Range
	// Moved are the offsets of sound records that may have had lower ones before.
	Moved []Range
	// Debris is the file without its sound batches. Nothing in it has been verified.
	Debris []byte
}

// A Range is the offsets from First up to, but not including, Next.
type Range struct{ First, Next uint64 }

func (r Range) String() string {
	if r.Next == r.First+1 {
		return fmt.Sprint(r.First)
	}
	return fmt.Sprintf("%d to %d", r.First, r.Next-1)
}

// Salvage makes a damaged log usable again. It replaces each damaged or missing segment by
// one with every batch that can be verified, and with gaps where the others were. A Reader
// reports a gap as a *DamageError whose Resume says where the records go on, so a loss
// stays known for as long as its offsets do. The log must not be open.
//
// A copy of each damaged segment is durable before it is replaced, and each replacement is
// atomic, so Salvage can be run again after a crash or an error. It returns the repairs
// made so far even with an error, and changes nothing in a sound log.
func Salvage(fs afero.Fs, dir string, options SalvageOptions) ([]Repair, error) {
	options.KeepDir = cmp.Or(options.KeepDir, filepath.Join(dir, "damaged"))
	options.Rand = cmp.Or(options.Rand, rand.Reader)
	found, err := list(fs, dir)
	var repairs []Repair
	if err == nil {
		repairs, err = found.salvage(options)
	}
	if err != nil {
		err = fmt.Errorf("salvage log %s: %w", dir, err)
	}
	return repairs, err
}

func (ls *listing) salvage(options SalvageOptions) (repairs []Repair, err error) {
	ls.addMissingEnd(options.Reached)
	for i, base := range ls.bases {
		damage, err := ls.check(i, options.Reached)
		if err != nil {
			return repairs, err
		}
		if damage == nil {
			continue
		}
		repair, err := ls.replace(i, options)
		if err != nil {
			return repairs, fmt.Errorf("replace %s: %w", segmentPath(ls.dir, base), err)
		}
		repair.Damage = damage
		repairs = append(repairs, repair)
	}
	if len(repairs) == 0 {
		return nil, nil
	}
	// The marker has yet to learn of the new last segment's layout.
	log, err := Open(ls.fs, ls.dir, Options{Rand: options.Rand})
	if err != nil {
		return repairs, err
	}
	return repairs, errors.Join(log.Close(), durable.SyncDir(ls.fs, ls.dir))
}

// addMissingEnd lists the last segments that are known to have been there.
func (ls *listing) addMissingEnd(reached uint64) {
	add := func(base uint64) {
		if len(ls.bases) == 0 || ls.bases[len(ls.bases)-1] < base {
			ls.bases = append(ls.bases, base)
		}
	}
	if ls.head != nil && (*ls.head > 0 || ls.marker != nil) {
		ls.bases = slices.DeleteFunc(ls.bases, func(base uint64) bool { return base < *ls.head })
		add(*ls.head)
	}
	if ls.marker != nil {
		add(ls.marker.base)
	}
	if reached > 0 {
		add(0)
	}
}

// check returns the first damage in the i'th segment, if it has any.
func (ls *listing) check(i int, reached uint64) (*DamageError, error) {
	var err error
	if i < len(ls.bases)-1 {
		err = ls.walkFinished(ls.bases[i], ls.bases[i+1], func(uint64, frameHeader, []byte) error { return nil })
	} else if last, openErr := ls.openTail(os.O_RDONLY); openErr != nil {
		err = openErr
	} else {
		defer last.file.Close()
		if err = last.scan(); err == nil && last.offset < reached {
			err = last.missing(reached)
		}
	}
	if damage, ok := errors.AsType[*DamageError](err); ok {
		return damage, nil
	}
	return nil, err
}

func (ls *listing) replace(i int, options SalvageOptions) (repair Repair, err error) {
	base := ls.bases[i]
	path := segmentPath(ls.dir, base)
	data, err := afero.ReadFile(ls.fs, path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return Repair{}, err
	}
	if repair.Kept, err = durable.KeepFile(ls.fs, options.KeepDir, path); err != nil {
		return Repair{}, err
	}
	var pieces []piece
	var synced int64
	seed, ok := findSeed(data, base)
	if ok {
		pieces, synced = splitPieces(data, seed)
	} else if ls.lastSync != nil {
		seed = ls.lastSync.seed
	}
	repair.Debris = debris(data, pieces)
	if i < len(ls.bases)-1 {
		pieces = numberUpTo(pieces, ls.bases[i+1]-base, options.Renumber)
	} else {
		pieces = numberLast(pieces, int64(len(data)), synced, ls.knownSynced(base, seed), options.Renumber)
		next := base
		for _, p := range pieces {
			next += p.count
		}
		pieces = append(pieces, piece{count: max(options.Reached, next) - next})
	}
	var salt [saltSize]byte
	if _, err := io.ReadFull(options.Rand, salt[:]); err != nil {
		return Repair{}, fmt.Errorf("draw a segment's salt: %w", err)
	}
	// The time in the header dates the segment before, for retention.
	written := int64(undated)
	if ok && checksumHolds(data[:segmentHeaderSize]) {
		written = firstBoundary(data).written
	}
	repair.describe(base, pieces)
	return repair, durable.WriteFile(ls.fs, path, encodeSalvaged(base, salt, written, pieces))
}

func debris(data []byte, pieces []piece) (rest []byte) {
	for _, p := range pieces {
		if before, after, sound := bytes.Cut(data, p.body); sound {
			rest, data = append(rest, before...), after
		}
	}
	return append(rest, data...)
}

func (r *Repair) describe(offset uint64, pieces []piece) {
	extend := func(ranges []Range, count uint64) []Range {
		if n := len(ranges); n > 0 && ranges[n-1].Next == offset {
			ranges[n-1].Next += count
			return ranges
		}
		return append(ranges, Range{offset, offset + count})
	}
	for _, p := range pieces {
		switch {
		case p.count == 0:
		case p.lost():
			r.Lost = extend(r.Lost, p.count)
		case p.moved && !p.known:
			r.Moved = extend(r.Moved, p.count)
		}
		offset += p.count
	}
}

// encodeSalvaged makes one gap of all the losses between two sound frames.
func encodeSalvaged(base uint64, salt [saltSize]byte, written int64, pieces []piece) []byte {
	data, at := encodeSegmentHeader(gapsVersion, base, salt, written)
	add := func(count uint64, body []byte, written int64) {
		data = order.AppendUint32(order.AppendUint32(data, uint32(len(body))), uint32(count))
		data = append(append(data, make([]byte, frameHeaderSize-8)...), body...)
		frame := data[at.position:]
		at.stamp(frame, at.position, written)
		at.pass(frame)
	}
	var gap uint64
	addGap := func() {
		for gap > 0 {
			count := min(gap, math.MaxUint32)
			add(count, nil, at.written)
			gap -= count
		}
	}
	for _, p := range pieces {
		if p.body == nil {
			gap += p.count
		} else if p.count > 0 {
			addGap()
			add(p.count, p.body, p.written)
		}
	}
	addGap()
	add(0, nil, at.written)
	return data
}
