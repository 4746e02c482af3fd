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

// A workDir is the directory of one benchmark, while that runs.
type workDir struct{ parent, dir string }

func (d *workDir) prepare(context.Context) (cleanUp func() error, err error) {
	if d.dir, err = os.MkdirTemp(d.parent, "stores-"); err != nil {
		return nil, fmt.Errorf("make a directory for the stores: %w", err)
	}
	return func() error { return os.RemoveAll(d.dir) }, nil
}

// A benchCase is one subject under one load.
type benchCase struct {
	subject Subject
	load    Load
	workDir *workDir
	name    string
}

func (c *benchCase) run(ctx context.Context, part task) (_ []measure.Value, err error) {
	// What is in kept serves every round.
	scratch, kept := filepath.Join(c.workDir.dir, "scratch"), filepath.Join(c.workDir.dir, c.name)
	if err := os.Mkdir(scratch, 0o750); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	_, missing := os.Stat(kept)
	var spent cost
	switch part {
	case appending:
		if spent, err = c.fill(ctx, scratch, nil); err == nil {
			err = c.check(scratch, newAudit(c.load))
		}
	case replaying:
		if missing != nil {
			if _, err = c.fill(ctx, scratch, nil); err == nil {
				err = os.Rename(scratch, kept)
			}
		}
		if audit := newAudit(c.load); err == nil {
			spent, err = costOf(func() error { return c.check(kept, audit) })
		}
	case recovering:
		if missing != nil {
			_, err = c.fill(ctx, scratch, func() error { return copyTree(scratch, kept) })
			err = errors.Join(err, os.RemoveAll(scratch))
		}
		if err == nil {
			spent, err = c.recover(kept, scratch)
		}
	}
	if err != nil {
		return nil, err
	}
	return spent.values(c.load.Records()), nil
}

func (c *benchCase) check(dir string, a *audit) error {
	return a.finish(c.subject.Replay(dir, a.visit))
}

// fill stores the load in a new store, and times only the appends.
func (c *benchCase) fill(ctx context.Context, dir string, beforeClose func() error) (cost, error) {
	store, err := c.subject.Create(dir, c.load)
	if err != nil {
		return cost{}, fmt.Errorf("create: %w", err)
	}
	// The bare file stands for a group commit that never misses a writer.
	goroutines, share := c.load.Writers, 1
	if c.subject.limit {
		goroutines, share = 1, c.load.Writers
	}
	var (
		running sync.WaitGroup
		start   = make(chan struct{})
		errs    = make([]error, goroutines)
	)
	for i := range goroutines {
		batch := newBatch(share * c.load.Batch)
		running.Go(func() {
			<-start
			errs[i] = c.write(ctx, store, i, batch)
		})
	}
	spent, err := costOf(func() error {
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
func (c *benchCase) write(ctx context.Context, store Appender, first int, batch [][]byte) error {
	for round := range c.load.Appends {
		for writer, rest := first, batch; len(rest) > 0; writer, rest = writer+1, rest[c.load.Batch:] {
			for i, record := range rest[:c.load.Batch] {
				fillRecord(record, writer, round*c.load.Batch+i)
			}
		}
		if err := cmp.Or(store.Append(first, batch), ctx.Err()); err != nil {
			return fmt.Errorf("append: %w", err)
		}
	}
	return nil
}

// recover times a start from a copy of image, as far as one more durable record.
func (c *benchCase) recover(image, dir string) (cost, error) {
	if err := copyTree(image, dir); err != nil {
		return cost{}, err
	}
	a, batch := newAudit(c.load), newBatch(1)
	fillRecord(batch[0], 0, a.owed[0])
	a.owed[0]++
	var store Appender
	spent, err := costOf(func() error {
		opened, err := c.subject.Recover(dir)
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
	return spent, c.check(dir, a)
}
