package flow

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/wal"
)

const damagedName = "damaged"

// Salvaged says what a salvage found. It is empty if nothing was damaged.
type Salvaged struct {
	// Repairs are the damaged files, each with the path of its copy.
	Repairs []wal.Repair
	// Lost are the flow files that are known to be gone.
	Lost []Loss
	// CommitsLost is true if the checkpoint or part of the journal was destroyed, with an
	// unknown number of flow files. What those commits removed may be back, and content
	// that no flow file is known to need has been copied too.
	CommitsLost bool
}

// A Loss is a flow file whose content is damaged, or those of a damaged swap file.
type Loss struct {
	Queue string
	Files int64
	// File is nil for a swap file.
	File *File
}

// Salvage makes a repository that gives ErrDamaged usable again, with every flow file
// that can be verified, in its queue and in order. It must not be open. Copies of the
// damaged files go to the directory "damaged" in it, with a list of the losses.
//
// Salvage reads all content, and holds the attributes of all flow files in memory. It takes
// effect with one new checkpoint, and can be run again after a crash or an error.
func Salvage(fs afero.Fs, options Options) (Salvaged, error) {
	s := salvager{files: map[slot]*record{}, unread: map[uint64]unreadSwap{}}
	// A mistyped path must not pass for a sound repository.
	_, err := fs.Stat(options.Dir)
	if err == nil {
		s.Repository, err = lock(fs, options)
	}
	if err == nil {
		err = s.run()
		err = errors.Join(err, s.release())
	}
	if err != nil {
		err = fmt.Errorf("salvage flow repository %q: %w", options.Dir, err)
	}
	return s.found, err
}

// A salvager replays changes that need not follow from one another. It keeps a flow file
// whenever it is in doubt, and treats swap files as no more than a second copy.
type salvager struct {
	*Repository
	found Salvaged
	files map[slot]*record
	// unread has, by number, the swap files that a queue has and that are damaged.
	unread map[uint64]unreadSwap
}

type unreadSwap struct {
	loss   Loss
	damage error
}

func (s *salvager) run() error {
	for _, step := range []func() error{s.makeDirs, s.load, s.giveUpSwaps, s.verifyContent} {
		if err := step(); err != nil {
			return err
		}
	}
	if len(s.found.Repairs) == 0 && !s.found.CommitsLost {
		return nil
	}
	whole := &change{added: s.sorted()}
	if err := s.state.apply(whole); err != nil {
		return err
	}
	if s.found.CommitsLost || len(s.unread) > 0 {
		// The IDs that are gone were counted up far more slowly than the clock runs.
		s.state.lastID = max(s.state.lastID, uint64(max(s.options.Now().UnixMicro(), 0)))
		if err := s.keepUnusedContent(); err != nil {
			return err
		}
	}
	if err := s.saveLosses(); err != nil {
		return fmt.Errorf("list the losses: %w", err)
	}
	_, s.journaled = s.journal.Bounds()
	return s.checkpoint()
}

// saveLosses comes before the checkpoint, after which nothing else knows of the losses.
func (s *salvager) saveLosses() error {
	if len(s.found.Lost) == 0 && !s.found.CommitsLost {
		return nil
	}
	var text []byte
	if s.found.CommitsLost {
		text = append(text, "commits were destroyed, with an unknown number of flow files\n"...)
	}
	for _, loss := range s.found.Lost {
		if loss.File == nil {
			text = fmt.Appendf(text, "queue %q: the %d flow files of a swap file\n", loss.Queue, loss.Files)
		} else {
			text = fmt.Appendf(text, "queue %q: flow file %d, with the attributes %q\n", loss.Queue, loss.File.ID, loss.File.Attributes)
		}
	}
	_, err := durable.Keep(s.fs, s.path(damagedName), "lost", text)
	return err
}

func (s *salvager) sorted() []*record {
	return slices.SortedFunc(maps.Values(s.files), func(a, b *record) int {
		return cmp.Or(cmp.Compare(a.place, b.place), cmp.Compare(a.queue, b.queue))
	})
}

// keep copies a file that gave an error, if that is damage, and otherwise returns the error.
func (s *salvager) keep(path string, cause error) error {
	if !errors.Is(cause, ErrDamaged) {
		return cause
	}
	kept, err := durable.KeepFile(s.fs, s.path(damagedName), path)
	s.found.Repairs = append(s.found.Repairs, wal.Repair{Damage: cause, Kept: kept})
	return err
}

func (s *salvager) load() error {
	path, dir := s.path(checkpointName), s.path(journalName)
	data, damage := afero.ReadFile(s.fs, path)
	if damage != nil {
		damage = readFailure(path, damage)
	} else {
		damage = s.restore(data, s.redo)
	}
	if err := s.keep(path, damage); err != nil {
		return err
	}
	names, err := durable.Names(s.fs, dir)
	if err != nil {
		return err
	}
	reached := s.journaled
	if len(names) == 0 {
		// A gap past the checkpoint keeps a crash from making the loss look like a quiet journal.
		reached++
	}
	repairs, err := wal.Salvage(s.fs, dir, wal.SalvageOptions{KeepDir: s.path(damagedName), Reached: reached, Renumber: true, Rand: s.options.Rand})
	if s.found.Repairs = append(s.found.Repairs, repairs...); err != nil {
		return err
	}
	if err := s.openJournal(); err != nil {
		return err
	}
	// Without a checkpoint, a journal that still starts at 0 has all the same.
	if first, _ := s.journal.Bounds(); first > s.journaled || len(names) == 0 {
		s.found.CommitsLost = true
		if err := s.adoptSwaps(); err != nil {
			return err
		}
	}
	return s.replay()
}

// adoptSwaps takes the flow files of every swap file, for want of a list of those that count.
func (s *salvager) adoptSwaps() error {
	numbers, _, err := s.swaps.list()
	for _, number := range numbers {
		records, _, damage := s.readSwapFile(number)
		s.add(records)
		if _, known := s.unread[number]; !known {
			err = errors.Join(err, s.keep(s.swaps.path(number), damage))
		}
	}
	return err
}

func (s *salvager) replay() error {
	dir := s.path(journalName)
	reader := s.journal.NewReader(s.journaled)
	defer func() { _ = reader.Close() }()
	for {
		_, encoded, err := reader.Next()
		if gap, ok := errors.AsType[*wal.DamageError](err); ok && gap.Resume > 0 {
			// Closing a descriptor that was only read from loses nothing.
			_ = reader.Close()
			reader, s.found.CommitsLost = s.journal.NewReader(gap.Resume), true
			continue
		} else if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return readFailure(dir, err)
		}
		if err := s.redo(dir, encoded); err != nil {
			return err
		}
	}
}

func (s *salvager) redo(path string, encoded []byte) error {
	c, err := decodeChange(path, encoded)
	if err != nil {
		return err
	}
	for _, attached := range c.attached {
		records, err := s.readSwap(attached)
		if err != nil && !errors.Is(err, ErrDamaged) {
			return err
		}
		if s.add(records); err != nil {
			loss := Loss{Queue: attached.queue, Files: attached.files}
			for _, swapped := range c.removed {
				if s.files[swapped] != nil {
					loss.Files--
				}
			}
			s.unread[attached.number] = unreadSwap{loss, err}
		}
	}
	if len(c.attached) == 0 {
		for _, removed := range c.removed {
			delete(s.files, removed)
		}
	}
	for _, detached := range c.detached {
		delete(s.unread, detached.number)
		// Without flow files to add, it is not a swap-in but the end of a queue's orphans.
		if len(c.added) == 0 {
			maps.DeleteFunc(s.files, func(at slot, _ *record) bool {
				return at.queue == detached.queue && detached.first <= at.place && at.place <= detached.last
			})
		}
	}
	s.add(c.added)
	return nil
}

func (s *salvager) add(records []*record) {
	for _, each := range records {
		s.files[each.slot], s.state.lastID = each, max(s.state.lastID, each.id)
	}
}

func (s *salvager) giveUpSwaps() error {
	for _, number := range slices.Sorted(maps.Keys(s.unread)) {
		unread := s.unread[number]
		if err := s.keep(s.swaps.path(number), unread.damage); err != nil {
			return err
		}
		if unread.loss.Files > 0 {
			s.found.Lost = append(s.found.Lost, unread.loss)
		}
	}
	return nil
}

func (s *salvager) verifyContent() error {
	verify := func(each *record) error { return s.visitFile(each, func(File, io.Reader) error { return nil }) }
	kept := map[uint64]bool{}
	for _, each := range s.sorted() {
		damage := verify(each)
		if number := each.claim.container; errors.Is(damage, ErrDamaged) && !kept[number] {
			kept[number] = true
			if err := s.keep(s.store.path(number), damage); err != nil {
				return err
			}
			if err := s.repairHeader(number); err != nil {
				return err
			}
			damage = verify(each)
		}
		if errors.Is(damage, ErrDamaged) {
			delete(s.files, each.slot)
			s.found.Lost = append(s.found.Lost, Loss{Queue: each.queue, Files: 1, File: new(each.file())})
		} else if damage != nil {
			return damage
		}
	}
	return nil
}

// repairHeader keeps a content file's header from taking its chunks with it. Those are
// bound to the file's number by their own checksums.
func (s *salvager) repairHeader(number uint64) error {
	file, err := s.fs.OpenFile(s.store.path(number), os.O_WRONLY, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err = durable.WriteAt(file, contentHeader(number), 0); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// keepUnusedContent copies what the next Open would free, since the flow files of lost
// commits may have their content there.
func (s *salvager) keepUnusedContent() error {
	numbers, _, err := s.store.list()
	for _, number := range numbers {
		if err == nil && s.state.uses[number] == 0 {
			_, err = durable.KeepFile(s.fs, s.path(damagedName), s.store.path(number))
		}
	}
	return err
}
