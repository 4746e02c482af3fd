package broker

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/wal"
)

// A GapError is what Fetch returns for offsets whose records were destroyed, once
// Salvage has given them up. It wraps ErrDamaged. The records go on at Next.
type GapError struct{ wal.Range }

func (e *GapError) Error() string {
	return fmt.Sprintf("%v: the records at offsets %d to %d are lost", ErrDamaged, e.First, e.Next-1)
}

func (e *GapError) Unwrap() error { return ErrDamaged }

// withAdvice tells whoever meets damage what to do about it.
func (s *store) withAdvice(err error) error {
	if _, given := errors.AsType[*GapError](err); given || !errors.Is(err, ErrDamaged) {
		return err
	}
	return fmt.Errorf(`%w; to go on with all that is sound, stop the broker and run "shipwreck broker salvage" on %s`, err, s.Dir)
}

// Salvage makes every topic in a broker's directory usable again, as wal.Salvage does
// for a log. Records keep their offsets, and those of lost records are not given out
// again. Copies of the damaged files go to DIR/damaged/TOPIC.
//
// It reads all that is stored, and fails with ErrLocked while a broker runs. It visits
// every partition whatever becomes of the others, and can be run again after a crash or
// an error.
func Salvage(fs afero.Fs, dir string) (repairs []wal.Repair, err error) {
	// Listing comes first, so that a mistyped path gets no lock file.
	names, err := durable.Names(fs, filepath.Join(dir, topicsName))
	if err != nil {
		return nil, fmt.Errorf("%s is not a broker's directory: %w", dir, err)
	}
	lock, err := durable.Lock(fs, filepath.Join(dir, lockName))
	if err != nil {
		return nil, fmt.Errorf("salvage %s: %w", dir, err)
	}
	var errs []error
	for _, name := range names {
		if CheckTopic(name) == nil {
			s := salvager{fs: fs, dir: filepath.Join(dir, topicsName, name), keepDir: filepath.Join(dir, damagedName, name)}
			if err := s.topic(); err != nil {
				errs = append(errs, fmt.Errorf("salvage topic %s: %w", name, err))
			}
			repairs = append(repairs, s.repairs...)
		}
	}
	return repairs, errors.Join(append(errs, lock.Close())...)
}

// A salvager works on one topic.
type salvager struct {
	fs           afero.Fs
	dir, keepDir string
	repairs      []wal.Repair
}

func (s *salvager) topic() error {
	names, err := durable.Names(s.fs, s.dir)
	if err != nil {
		return err
	}
	count, err := readManifest(s.fs, s.dir)
	if errors.Is(err, ErrDamaged) {
		count, err = 0, s.discard(manifestName, err)
	}
	if err != nil {
		return err
	}
	for _, name := range names {
		if index, err := strconv.Atoi(name); err == nil && index < MaxPartitions && name == strconv.Itoa(index) {
			count = max(count, index+1)
		}
	}
	var errs []error
	for index := range count {
		errs = append(errs, s.partition(strconv.Itoa(index)))
	}
	return errors.Join(errs...)
}

func (s *salvager) partition(name string) error {
	dir := filepath.Join(s.dir, name)
	if _, err := s.fs.Stat(dir); errors.Is(err, os.ErrNotExist) {
		if err := durable.MkdirAll(s.fs, dir); err != nil {
			return err
		}
		s.repairs = append(s.repairs, wal.Repair{
			Damage: fmt.Errorf("%s is missing: all its records are lost, and its offsets start again from 0", dir),
		})
		return nil
	}
	_, saved, err := readSnapshot(s.fs, dir)
	if errors.Is(err, ErrDamaged) {
		err = s.discard(filepath.Join(name, snapshotName), err)
	}
	if err != nil {
		return err
	}
	repairs, err := wal.Salvage(s.fs, dir, wal.SalvageOptions{KeepDir: filepath.Join(s.keepDir, name), Reached: saved})
	s.repairs = append(s.repairs, repairs...)
	return err
}

// discard removes a damaged file that the next Open will make again.
func (s *salvager) discard(name string, damage error) error {
	path := filepath.Join(s.dir, name)
	kept, err := durable.KeepFile(s.fs, filepath.Join(s.keepDir, filepath.Dir(name)), path)
	if err == nil {
		err = s.fs.Remove(path)
	}
	if err != nil {
		return err
	}
	s.repairs = append(s.repairs, wal.Repair{Damage: damage, Kept: kept})
	return durable.SyncDir(s.fs, filepath.Dir(path))
}
