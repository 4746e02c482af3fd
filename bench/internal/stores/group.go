package stores

import (
	"runtime"
	"sync"
)

// Grouped gives the best group commit that we know to a log that takes one batch at a
// time, and syncs each. A single writer calls it directly. Otherwise one goroutine commits
// for all, and first lets the writers that it has just released run, so that nearly all of
// them share each sync.
func Grouped(s Subject) Subject {
	create := s.Create
	s.Create = func(dir string, load Load) (Appender, error) {
		log, err := create(dir, load)
		if err != nil || load.Writers == 1 {
			return log, err
		}
		g := &group{log: log, requests: make(chan request, load.Writers), results: make([]chan error, load.Writers)}
		for writer := range g.results {
			g.results[writer] = make(chan error, 1)
		}
		g.running.Go(g.commit)
		return g, nil
	}
	return s
}

// groupedBare is the bare file once its writers are goroutines, which must each be woken.
var groupedBare = func() Subject {
	s := Grouped(bare)
	s.Name, s.Reads, s.takesAll = "bare file, grouped", "", false
	return s
}()

type group struct {
	log      Appender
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
		err := g.log.Append(0, records)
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
