package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/bench/internal/measure"
)

const (
	// writeInterval is how often the writer appends the lines that have fallen due.
	writeInterval = 2 * time.Millisecond
	// generationAge is the least time between rotations.
	generationAge = time.Second
)

// A stream appends to the last file of a backlog.
type stream struct {
	*run
	path string
	file *os.File
	// next is the number of the next line, and first that of the file's first.
	next, first int
	buffer      []byte
}

func (r *run) openStream() (s *stream, err error) {
	s = &stream{run: r, path: filepath.Join(r.logs(), r.backlog.Names()[r.backlog.Files-1]), next: r.backlog.Lines()}
	return s, s.open()
}

func (s *stream) open() (err error) {
	s.file, err = os.OpenFile(s.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	return err
}

// append calls written just before the lines can be read, and while none can arrive.
func (s *stream) append(lines int, written func()) error {
	s.buffer = s.backlog.Text.AppendLines(s.buffer[:0], s.next, s.next+lines)
	s.next += lines
	s.arrivals.with(func() {
		s.arrivals.audit.Owe(lines)
		written()
	})
	_, err := s.file.Write(s.buffer)
	return err
}

func (s *stream) rotate() error {
	if err := errors.Join(s.file.Close(), os.Rename(s.path, fmt.Sprintf("%s.%d", s.path, s.first))); err != nil {
		return err
	}
	s.first = s.next
	return s.open()
}

// follow times each line of a steady stream, from its write to its arrival.
func (r *run) follow(ctx context.Context) ([]measure.Value, error) {
	// The backlog's one line shows that the program is reading.
	if _, err := r.await(ctx); err != nil {
		return nil, err
	}
	s, err := r.openStream()
	if err != nil {
		return nil, err
	}
	defer func() { s.file.Close() }()
	lines := max(1, int(float64(r.options.Rate)*r.options.Duration.Seconds()))
	// Each holds when its line was written, and then how long it took.
	latencies, before, newest := make([]time.Duration, 0, lines), s.next, 0
	r.arrivals.with(func() {
		r.arrivals.watch = func(number int, arrived time.Time) {
			latencies[number-before], newest = arrived.Sub(r.began)-latencies[number-before], max(newest, number)
		}
	})
	ticker := time.NewTicker(writeInterval)
	defer ticker.Stop()
	began := time.Now()
	for rotated := began; s.next-before < lines && err == nil && ctx.Err() == nil; <-ticker.C {
		due, noticed := min(lines, int(float64(r.options.Rate)*time.Since(began).Seconds()))-(s.next-before), false
		err = s.append(due, func() {
			for now := time.Since(r.began); len(latencies) < s.next-before; {
				latencies = append(latencies, now)
			}
			noticed = newest >= s.first
		})
		// A file that came and went between two scans would be lost through no fault of the shipper's.
		if err == nil && noticed && time.Since(rotated) >= generationAge && s.next-before < lines {
			err, rotated = s.rotate(), time.Now()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("writing the stream: %w", err)
	}
	// The time for writing is not the shipper's.
	r.extraTime = time.Since(began)
	if _, err := r.await(ctx); err != nil {
		return nil, err
	}
	r.arrivals.with(func() { slices.Sort(latencies) })
	return append([]measure.Value{
		measure.Cost(medianLatency, "ms", milliseconds(latencies[lines/2])),
		measure.Cost("p99 latency", "ms", milliseconds(latencies[lines*99/100])),
	}, r.costs()...), nil
}

// restart times a second start, up to the arrival of a line that was written meanwhile.
func (r *run) restart(ctx context.Context) ([]measure.Value, error) {
	if _, err := r.await(ctx); err != nil {
		return nil, err
	}
	if stopped, err := r.stop(ctx); err != nil {
		return nil, err
	} else if !stopped {
		return nil, errors.New("it did not stop at SIGTERM")
	}
	s, err := r.openStream()
	if err == nil {
		err = errors.Join(s.append(1, func() {}), s.file.Close())
	}
	r.arrivals.with(func() { r.arrivals.audit.AllowsRepeats = true })
	if err == nil {
		err = r.start()
	}
	if err != nil {
		return nil, err
	}
	done, err := r.await(ctx)
	if err != nil {
		// Repeats beyond the claims are wrong, whether or not the new line ever comes.
		if wrong := r.checkRepeats(); errors.Is(wrong, measure.ErrWrong) && r.sinkError() == nil {
			return nil, wrong
		}
		return nil, err
	}
	return append([]measure.Value{measure.Cost(restartTime, "ms", milliseconds(done.Sub(r.began)))}, r.costs()...), nil
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
