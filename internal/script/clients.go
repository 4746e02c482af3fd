package script

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"strconv"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// The limits of a log scenario keep porcupine's search small.
const (
	maxClients     = 8
	maxClientCalls = 200
	maxLogCalls    = 5000
)

// logClients is the state of the clients of a log.
type logClients struct {
	calls [maxClients]call
	// acknowledged are the records whose appends succeeded, in that order.
	acknowledged []stored
	// lastBatch is where the newest batch starts among them.
	lastBatch int
}

type stored struct {
	offset uint64
	body   []byte
}

// A call moves one stage each time its client gets a turn, so that the calls of
// different clients overlap.
type call struct {
	kind    spec.Kind
	stage   int
	offset  uint64
	offsets []uint64
	records [][]byte
	err     error
}

func (c *logClients) dropClients() { c.calls = [maxClients]call{} }

// openLog starts the log and reads all of it, which shows what became of the
// calls that a crash interrupted.
func (r *run) openLog() error {
	if err := r.world.Start(r.setup); err != nil || r.sim.Log() == nil {
		return err
	}
	r.record(spec.Started)
	r.complete(call{kind: spec.ReadCalled})
	return nil
}

func (r *run) begin(client int, c call) {
	r.calls[client] = c
	r.Recorder.Record(spec.Event{Kind: c.kind, Client: client, Offset: c.offset, Records: c.records})
}

// turn takes a client's call one stage further.
func (r *run) turn(client int) {
	c, log := &r.calls[client], r.sim.Log()
	c.stage++
	switch {
	case c.kind == spec.AppendCalled && c.stage == 1:
		c.offset, c.err = log.Append(c.records)
	case c.kind == spec.AppendCalled && c.stage == 2 && c.err == nil:
		c.err = log.Wait(c.offset)
	case c.kind == spec.ReadCalled && c.stage == 1:
		c.offsets, c.records, c.err = log.Read(c.offset)
	case c.kind == spec.TrimCalled && c.stage == 1:
		c.err = log.Trim(c.offset)
	default:
		r.end(client)
	}
}

func (r *run) end(client int) {
	c := r.calls[client]
	r.calls[client] = call{}
	e := spec.Event{Kind: spec.Returned, Client: client, Offset: c.offset}
	if c.kind == spec.ReadCalled {
		if len(c.offsets) != len(c.records) {
			c.offsets, c.records, c.err = nil, nil, errors.New("the read gave more offsets than records, or fewer")
		}
		e.Offsets, e.Records = c.offsets, c.records
	}
	if c.err != nil {
		e.Kind, e.Text = spec.Failed, c.err.Error()
	} else if c.kind == spec.AppendCalled {
		r.lastBatch = len(r.acknowledged)
		for i, body := range c.records {
			r.acknowledged = append(r.acknowledged, stored{c.offset + uint64(i), body})
		}
	}
	r.Recorder.Record(e)
}

// complete runs a call of the first client to its end, or to a crash.
func (r *run) complete(c call) {
	if r.sim.Log() == nil {
		return
	}
	for r.begin(0, c); r.calls[0].kind != 0 && r.sim.Log() != nil; {
		r.turn(0)
	}
}

func (r *run) perform(c call) (crashed bool, err error) {
	if !r.up {
		return false, notRunning
	}
	r.complete(c)
	return r.recoverFromCrashes()
}

func (r *run) batch(records, size int) call {
	c := call{kind: spec.AppendCalled}
	for range records {
		r.serial++
		var body []byte
		if len(r.Corpus) > 0 && size == 0 {
			body = append(append(body, r.fromCorpus()...), ' ')
		}
		body = strconv.AppendInt(append(body, "record "...), int64(r.serial), 10)
		c.records = append(c.records, fill(append(body, '.'), size, r.serial, false))
	}
	return c
}

func (r *run) append(s *Step) error {
	for left, each := s.count, max(s.batch, 1); left > 0; left -= each {
		if _, err := r.perform(r.batch(min(left, each), s.size)); err != nil {
			return err
		}
	}
	return nil
}

// offsetAfter is the offset that follows the first n acknowledged records. After
// a crash there may be fewer.
func (c *logClients) offsetAfter(n int) uint64 {
	if n = min(n, len(c.acknowledged)); n == 0 {
		return 0
	}
	return c.acknowledged[n-1].offset + 1
}

func (r *run) read(s *Step) error {
	_, err := r.perform(call{kind: spec.ReadCalled, offset: r.offsetAfter(s.count)})
	return err
}

func (r *run) trim(s *Step) error {
	_, err := r.perform(call{kind: spec.TrimCalled, offset: r.offsetAfter(s.count)})
	return err
}

// clients interleaves concurrent calls. The choice stream says who moves next.
func (r *run) clients(s *Step) error {
	if !r.up {
		return notRunning
	}
	left := s.calls
	if left == 0 {
		left = 4 * s.count
	}
	for r.sim.Log() != nil {
		var ready []int
		for client := range s.count {
			if left > 0 || r.calls[client].kind != 0 {
				ready = append(ready, client)
			}
		}
		if len(ready) == 0 {
			break
		}
		if client := ready[r.Choices.Pick("client", len(ready))]; r.calls[client].kind == 0 {
			left--
			r.begin(client, r.pickCall(s.size))
		} else {
			r.turn(client)
		}
		if _, err := r.recoverFromCrashes(); err != nil {
			return err
		}
	}
	r.dropClients()
	return nil
}

func (r *run) pickCall(size int) call {
	const single, batch, readAll, readTail = 4, 6, 8, 9
	switch n := r.Choices.Pick("call", 10); {
	case n < single:
		return r.batch(1, size)
	case n < batch:
		return r.batch(3, size)
	case n < readAll:
		return call{kind: spec.ReadCalled}
	case n < readTail:
		return call{kind: spec.ReadCalled, offset: r.offsetAfter(len(r.acknowledged) / 2)}
	default:
		return call{kind: spec.TrimCalled, offset: r.offsetAfter(len(r.acknowledged) / 3)}
	}
}

// settleLog reopens the log, since one may rightly refuse writes after an error,
// and then asks it to store and return a fresh record.
func (r *run) settleLog() error {
	if r.up {
		if err := r.stop(nil); err != nil {
			return err
		}
	}
	r.record(spec.Settling)
	if err := r.start(nil); err != nil {
		return err
	}
	for {
		crashed, err := r.perform(r.batch(1, 0))
		if err == nil && !crashed {
			crashed, err = r.perform(call{kind: spec.ReadCalled})
		}
		if err != nil || !crashed {
			return err
		}
	}
}

// rot flips a bit in the stored bytes of an acknowledged record, which it finds
// by their content, knowing nothing of the format.
func (r *run) rot(s *Step) error {
	if r.up {
		return misfit("the subject is running")
	}
	if s.count > r.lastBatch {
		// Damage to the last batch cannot be told from a torn tail.
		r.unmet(s, "no batch was acknowledged after that record's")
		return nil
	}
	body, found := r.acknowledged[s.count-1].body, false
	err := afero.Walk(r.world.Files(), r.sim.State(), func(path string, info fs.FileInfo, err error) error {
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		data, err := afero.ReadFile(r.world.Files(), path)
		at := bytes.Index(data, body)
		if err != nil || at < 0 {
			return err
		}
		found = true
		r.Recorder.Record(spec.Event{Kind: spec.Damaged, Text: fmt.Sprintf("a bit of byte %d of %s", at+len(body)/2, path)})
		return r.sim.Disk().Rot(path, int64(at+len(body)/2), 0)
	})
	if err == nil && !found {
		r.unmet(s, "the record's bytes are in no stored file")
	}
	return err
}
