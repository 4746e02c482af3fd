package stores

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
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

// A benchCase is one subject under one load.
type benchCase struct {
	task    task
	load    Load
	subject Subject
	// The directory scratch lasts for one run, and what is in kept serves every round.
	scratch, kept string
}

func (c *benchCase) run(ctx context.Context) (_ []measure.Value, err error) {
	if err := os.Mkdir(c.scratch, 0o750); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(c.scratch)) }()
	_, missing := os.Stat(c.kept)
	var spent cost
	switch c.task {
	case appending:
		if spent, err = c.fill(ctx, nil); err == nil {
			err = c.check(c.scratch, newAudit(c.load))
		}
	case replaying:
		if missing != nil {
			if _, err = c.fill(ctx, nil); err == nil {
				err = os.Rename(c.scratch, c.kept)
			}
		}
		if audit := newAudit(c.load); err == nil {
			spent, err = costOf(func() error { return c.check(c.kept, audit) })
		}
	case recovering:
		if missing != nil {
			_, err = c.fill(ctx, func() error { return copyTree(c.scratch, c.kept) })
			err = errors.Join(err, os.RemoveAll(c.scratch))
		}
		if err == nil {
			spent, err = c.recover()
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
func (c *benchCase) fill(ctx context.Context, beforeClose func() error) (cost, error) {
	store, err := c.subject.Create(c.scratch, c.load)
	if err != nil {
		return cost{}, fmt.Errorf("create: %w", err)
	}
	// The bare file stands for a group commit that never misses a writer.
	goroutines, share := c.load.Writers, 1
	if c.subject.takesAll {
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

// recover times a start from a copy of the kept store, as far as one more durable record.
func (c *benchCase) recover() (cost, error) {
	if err := copyTree(c.kept, c.scratch); err != nil {
		return cost{}, err
	}
	a, batch := newAudit(c.load), newBatch(1)
	fillRecord(batch[0], 0, a.owed[0])
	a.owed[0]++
	var store Appender
	spent, err := costOf(func() error {
		opened, err := c.subject.Recover(c.scratch)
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
	return spent, c.check(c.scratch, a)
}
