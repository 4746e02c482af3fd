package stores

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/shipwreck/shipwreck/bench/internal/measure"
)

// A task is the part of a store's life that is timed.
type task int

const (
	appending task = iota
	replaying
	recovering
)

// A site is the directory of one benchmark, while that runs.
type site struct{ parent, dir string }

func (s *site) prepare(context.Context) (cleanUp func() error, err error) {
	if s.dir, err = os.MkdirTemp(s.parent, "stores-"); err != nil {
		return nil, fmt.Errorf("make a directory for the stores: %w", err)
	}
	return func() error { return os.RemoveAll(s.dir) }, nil
}

// A trial is one subject under one load.
type trial struct {
	subject Subject
	load    Load
	site    *site
	name    string
}

func (t *trial) run(ctx context.Context, timed task) (_ []measure.Value, err error) {
	// What is in kept serves every round.
	scratch, kept := filepath.Join(t.site.dir, "scratch"), filepath.Join(t.site.dir, t.name)
	if err := os.Mkdir(scratch, 0o750); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	_, missing := os.Stat(kept)
	var spent cost
	switch timed {
	case appending:
		if spent, err = t.fill(ctx, scratch, nil); err == nil {
			err = t.check(scratch, newAudit(t.load))
		}
	case replaying:
		if missing != nil {
			if _, err = t.fill(ctx, scratch, nil); err == nil {
				err = os.Rename(scratch, kept)
			}
		}
		if audit := newAudit(t.load); err == nil {
			spent, err = clock(func() error { return t.check(kept, audit) })
		}
	case recovering:
		if missing != nil {
			_, err = t.fill(ctx, scratch, func() error { return copyTree(scratch, kept) })
			err = errors.Join(err, os.RemoveAll(scratch))
		}
		if err == nil {
			spent, err = t.recover(kept, scratch)
		}
	}
	if err != nil {
		return nil, err
	}
	return spent.values(t.load.Records()), nil
}

func (t *trial) check(dir string, a *audit) error { return a.finish(t.subject.Replay(dir, a.visit)) }

// fill stores the load in a new store, and times only the appends.
func (t *trial) fill(ctx context.Context, dir string, beforeClose func() error) (cost, error) {
	store, err := t.subject.Create(dir, t.load)
	if err != nil {
		return cost{}, fmt.Errorf("create: %w", err)
	}
	// The bare file stands for a group commit that never misses a writer.
	goroutines, share := t.load.Writers, 1
	if t.subject.limit {
		goroutines, share = 1, t.load.Writers
	}
	var (
		running sync.WaitGroup
		start   = make(chan struct{})
		errs    = make([]error, goroutines)
	)
	for i := range goroutines {
		batch := newBatch(share * t.load.Batch)
		running.Go(func() {
			<-start
			errs[i] = t.write(ctx, store, i, batch)
		})
	}
	spent, err := clock(func() error {
		close(start)
		running.Wait()
		return cmp.Or(errs...)
	})
	if err == nil && beforeClose != nil {
		err = beforeClose()
	}
	return spent, errors.Join(err, store.Close())
}

// write makes the appends of as many writers, from first on, as the batch has room for.
func (t *trial) write(ctx context.Context, store Appender, first int, batch [][]byte) error {
	for round := range t.load.Appends {
		for writer, rest := first, batch; len(rest) > 0; writer, rest = writer+1, rest[t.load.Batch:] {
			for i, record := range rest[:t.load.Batch] {
				fillRecord(record, writer, round*t.load.Batch+i)
			}
		}
		if err := cmp.Or(store.Append(first, batch), ctx.Err()); err != nil {
			return fmt.Errorf("append: %w", err)
		}
	}
	return nil
}

// recover times a start from a copy of image, as far as one more durable record.
func (t *trial) recover(image, dir string) (cost, error) {
	if err := copyTree(image, dir); err != nil {
		return cost{}, err
	}
	a, batch := newAudit(t.load), newBatch(1)
	fillRecord(batch[0], 0, a.owed[0])
	a.owed[0]++
	var store Appender
	spent, err := clock(func() error {
		opened, err := t.subject.Recover(dir)
		if err != nil {
			return fmt.Errorf("recover: %w", err)
		}
		store = opened
		return store.Append(0, batch)
	})
	if store != nil {
		err = errors.Join(err, store.Close())
	}
	if err != nil {
		return cost{}, err
	}
	return spent, t.check(dir, a)
}
