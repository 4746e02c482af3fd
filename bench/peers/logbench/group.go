package main

import (
	"runtime"
	"sync"

	"github.com/shipwreck/shipwreck/bench/internal/stores"
)

// A batcher is a log that takes one batch at a time, and syncs each.
type batcher interface {
	write(records [][]byte) error
	Close() error
}

// grouped gives a batcher the best group commit that we know. A single writer calls it
// directly. Otherwise one goroutine commits for all, and first lets the writers that it
// has just released run, so that nearly all of them share each sync.
func grouped(log batcher, writers int) stores.Appender {
	if writers == 1 {
		return singleWriter{log}
	}
	g := &group{log: log, requests: make(chan request, writers), results: make([]chan error, writers)}
	for writer := range g.results {
		g.results[writer] = make(chan error, 1)
	}
	g.running.Go(g.commit)
	return g
}

type singleWriter struct{ batcher }

func (w singleWriter) Append(_ int, records [][]byte) error { return w.write(records) }

type group struct {
	log      batcher
	requests chan request
	results  []chan error
	running  sync.WaitGroup
}

type request struct {
	writer  int
	records [][]byte
}

func (g *group) Append(writer int, records [][]byte) error {
	g.requests <- request{writer, records}
	return <-g.results[writer]
}

func (g *group) commit() {
	var (
		records [][]byte
		writers []int
	)
	for first := range g.requests {
		records, writers = append(records[:0], first.records...), append(writers[:0], first.writer)
		for runtime.Gosched(); len(g.requests) > 0; runtime.Gosched() {
			for len(g.requests) > 0 {
				next := <-g.requests
				records, writers = append(records, next.records...), append(writers, next.writer)
			}
		}
		err := g.log.write(records)
		for _, writer := range writers {
			g.results[writer] <- err
		}
	}
}

func (g *group) Close() error {
	close(g.requests)
	g.running.Wait()
	return g.log.Close()
}
