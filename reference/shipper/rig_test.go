package shipper_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
)

const stateDir = "/state"

var errOutage = errors.New("the sink is down")

// A counter is a source of numbered lines, two a batch.
type counter struct {
	name            string
	lines, position int
	committed       int
	err             error
	closed          bool
	// last is spoilt when the next is read, as the memory of a real source is.
	last feed.Run
}

func line(source string, n int) string {
	return fmt.Sprintf("%s#%d%s", source, n, strings.Repeat(".", 40))
}

func lines(source string, count int) (all []string) {
	for n := range count {
		all = append(all, line(source, n))
	}
	return all
}

func (c *counter) Name() string  { return c.name }
func (c *counter) Commit() error { c.committed = c.position; return nil }
func (c *counter) Close() error  { c.closed = true; return nil }

func (c *counter) Resume(marks map[string][]byte) error {
	c.position, _ = strconv.Atoi(string(marks["position"]))
	return nil
}

func (c *counter) Next() (feed.Batch, bool, error) {
	for _, record := range c.last.Records {
		clear(record.Body)
	}
	clear(c.last.Records)
	if c.err != nil || c.position == c.lines {
		return feed.Batch{}, false, c.err
	}
	var run feed.Run
	for ; len(run.Records) < 2 && c.position < c.lines; c.position++ {
		run.Records = append(run.Records, feed.Record{Body: []byte(line(c.name, c.position))})
	}
	c.last = run
	mark := feed.Mark{Key: "position", Value: []byte(strconv.Itoa(c.position))}
	return feed.Batch{Runs: []feed.Run{run}, Marks: []feed.Mark{mark}}, c.position < c.lines, nil
}

// A receiver is a sink that keeps all that it is given, repeats included.
type receiver struct {
	down bool
	// refusals is how many attempts fail before the first succeeds.
	refusals int
	attempts int
	bodies   []string
	// notify hears of each record, with the stream, its sequence number and the delivery's.
	notify func(string)
}

func (r *receiver) Deliver(_ context.Context, d shipper.Delivery) error {
	if r.attempts++; r.down || r.attempts <= r.refusals {
		return errOutage
	}
	first := d.Sequence
	for _, run := range d.Runs {
		for _, record := range run.Records {
			r.bodies = append(r.bodies, string(record.Body))
			if r.notify != nil {
				r.notify(fmt.Sprintf("%s/%d %s %d", d.Stream, d.Sequence, record.Body, first))
			}
			d.Sequence++
		}
	}
	return nil
}

type sinkFunc func(context.Context, shipper.Delivery) error

func (f sinkFunc) Deliver(ctx context.Context, d shipper.Delivery) error { return f(ctx, d) }

// A rig is a shipper with tiny segments and a clock that moves when told to.
type rig struct {
	*shipper.Shipper
	now time.Time
}

func tryOpen(fs afero.Fs, options shipper.Options, seed byte) (r *rig, err error) {
	r = &rig{now: time.Unix(0, 0)}
	options.StateDir, options.SegmentBytes = stateDir, 400
	options.Now, options.Rand = func() time.Time { return r.now }, rand.NewChaCha8([32]byte{seed})
	r.Shipper, err = shipper.Open(fs, options)
	return r, err
}

func open(t *testing.T, fs afero.Fs, sink shipper.Sink, sources ...feed.Source) *rig {
	t.Helper()
	r, err := tryOpen(fs, shipper.Options{Sink: sink, Sources: sources}, 0)
	require.NoError(t, err)
	return r
}

// settle steps until the shipper has rested three times, each for as long as
// the longest backoff, and returns all that it reported.
func (r *rig) settle() (reports error) {
	for steps, rests := 0, 0; rests < 3; steps++ {
		if steps == 1000 {
			panic("the shipper is always busy")
		}
		busy, err := r.Step(context.Background())
		if reports = errors.Join(reports, err); !busy {
			r.now = r.now.Add(5 * time.Second)
			rests++
		}
	}
	return reports
}
