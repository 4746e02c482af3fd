package check

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A partition is the calls to one log. A broker has several, each checked alone.
type partition struct {
	*calls
	own []*call
	// stored are the appends that are known to have taken effect, by offset.
	// firstCalled[i] is the earliest call among stored[i:].
	stored      []*call
	firstCalled []int32
	// trims are in call order, and trimmed[i] is the furthest of trims[:i+1].
	trims   []*call
	trimmed []uint64
	missed  []miss
}

// A miss is an acknowledged record that a later read lacked.
type miss struct {
	read   *call
	record []byte
}

// findLosses calls a record lost unless it shows again. Then the read was only
// stale, which is for the model to find.
func (p *partition) findLosses(errs *readErrors) {
	if len(p.missed) == 0 {
		return
	}
	lastShown := map[string]int32{}
	for _, read := range p.own {
		for _, record := range p.answer(read).Records {
			lastShown[string(record)] = read.called
		}
	}
	for _, m := range p.missed {
		if lastShown[string(m.record)] < m.read.called {
			p.addReadError(errs, &errs.lost, m.record, m.read)
		}
	}
}

func (c *calls) partitions() []*partition {
	var all []*partition
	byName := map[string]*partition{}
	for _, op := range c.all {
		name := c.request(op).Name
		p := byName[name]
		if p == nil {
			p = &partition{calls: c}
			byName[name], all = p, append(all, p)
		}
		p.own = append(p.own, op)
	}
	if len(all) == 1 {
		// The same calls: a long history need not keep them twice.
		all[0].own = c.all
	}
	for _, p := range all {
		p.placeUnknownAppends()
		p.index()
	}
	return all
}

func (c *calls) checkLogs(result *Result, claims spec.Claims) {
	var errs readErrors
	partitions := c.partitions()
	for _, p := range partitions {
		for _, op := range p.own {
			switch records := len(c.request(op).Records); {
			case op.kind == history.ReadCalled:
				p.checkRead(op, &errs)
			case op.succeeded:
				result.Owed += records
			default:
				result.Excused += records
			}
		}
		if p.findLosses(&errs); claims.SplitsBatches {
			p.splitBatches()
		}
	}
	// It is the largest thing here, and the model has no use for it.
	c.appends = nil
	for _, p := range partitions {
		// For a log the proposal finds an order whenever there is one, so its failure
		// is final: offsets fix the order of the appends, and no choice is left.
		log := p.problem()
		order := log.propose()
		if view := log.verify(order); view != nil {
			result.notLinearizable(log.firstIllegal(order), view)
		}
	}
	c.report(&errs, result, claims)
}

// appendOf finds the append to this partition that holds a record.
func (p *partition) appendOf(record []byte) (appended, bool) {
	a, ok := p.appends[string(record)]
	return a, ok && p.request(a.call).Name == p.request(p.own[0]).Name
}

// placeUnknownAppends resolves each append of unknown outcome from the first read
// that shows it. One that no read shows is taken never to have happened, which
// is always legal, since the model lets offsets have gaps.
func (p *partition) placeUnknownAppends() {
	if !slices.ContainsFunc(p.own, func(c *call) bool { return c.kind == history.AppendCalled && !c.placed }) {
		return
	}
	for _, read := range p.own {
		if read.kind != history.ReadCalled || !read.succeeded {
			continue
		}
		got := p.answer(read)
		for i, offset := range got.Offsets[:min(len(got.Offsets), len(got.Records))] {
			if a, ok := p.appendOf(got.Records[i]); ok && !a.call.placed && offset >= uint64(a.index) {
				a.call.placed, a.call.offset = true, offset-uint64(a.index)
			}
		}
	}
}

// splitBatches makes each record an append of its own, which is all that a log
// without atomic batches promises. Those of unknown outcome are placed one by one.
func (p *partition) splitBatches() {
	shownAt := map[appended]uint64{}
	for _, read := range slices.Backward(p.own) {
		if read.kind != history.ReadCalled || !read.succeeded {
			continue
		}
		got := p.answer(read)
		for i, offset := range got.Offsets[:min(len(got.Offsets), len(got.Records))] {
			if a, ok := p.appendOf(got.Records[i]); ok && !a.call.succeeded {
				shownAt[a] = offset
			}
		}
	}
	split := make([]*call, 0, len(p.own))
	for _, op := range p.own {
		records := int32(len(p.request(op).Records))
		if records <= 1 {
			split = append(split, op)
			continue
		}
		floor := uint64(0)
		for i := range records {
			piece := *op
			if piece.piece, piece.offset = i+1, op.offset+uint64(i); !op.succeeded {
				piece.offset, piece.placed = shownAt[appended{op, i}]
			}
			if piece.placed {
				// A batch keeps its order, so the model rejects a read that shows another.
				piece.offset = max(piece.offset, floor)
				floor = piece.offset + 1
			}
			split = append(split, &piece)
		}
	}
	p.own = split
}

func (p *partition) index() {
	furthest := uint64(0)
	for _, op := range p.own {
		if op.placed {
			p.stored = append(p.stored, op)
		} else if op.kind == history.TrimCalled {
			furthest = max(furthest, p.request(op).Offset)
			p.trims, p.trimmed = append(p.trims, op), append(p.trimmed, furthest)
		}
	}
	slices.SortStableFunc(p.stored, func(a, b *call) int { return cmp.Compare(a.offset, b.offset) })
	p.firstCalled = make([]int32, len(p.stored))
	earliest := int32(math.MaxInt32)
	for i, stored := range slices.Backward(p.stored) {
		earliest = min(earliest, stored.called)
		p.firstCalled[i] = earliest
	}
}

// checkRead holds one read to the appends before it.
func (p *partition) checkRead(read *call, errs *readErrors) {
	records := p.answer(read).Records
	got := make(map[appended]bool, len(records))
	for _, record := range records {
		switch a, ok := p.appendOf(record); {
		case !ok:
			p.addReadError(errs, &errs.corrupt, record, read)
		case got[a] && a.call.resent:
			errs.add(&errs.twice, record)
		case got[a]:
			errs.add(&errs.repeated, record)
		default:
			// The index -1 marks a batch of which something is shown.
			got[a], got[appended{a.call, -1}] = true, true
		}
	}
	if !read.succeeded || read.returned > p.damageReportedAt {
		return
	}
	from := p.request(read).Offset
	if n := sort.Search(len(p.trims), func(i int) bool { return p.trims[i].called > read.returned }); n > 0 {
		from = max(from, p.trimmed[n-1])
	}
	i := max(0, sort.Search(len(p.stored), func(i int) bool { return p.stored[i].offset >= from })-1)
	for ; i < len(p.stored) && p.firstCalled[i] < read.returned; i++ {
		batch := p.stored[i]
		for n, record := range p.request(batch).Records {
			if batch.offset+uint64(n) < from || got[appended{batch, int32(n)}] {
				continue
			}
			if got[appended{batch, -1}] {
				errs.add(&errs.torn, record)
			}
			if batch.succeeded && batch.returned < read.called {
				p.missed = append(p.missed, miss{read, record})
			}
		}
	}
}

func (p *partition) problem() problem[logState] {
	// A trim only permits, so one of unknown outcome is taken to have happened.
	effective := slices.DeleteFunc(slices.Clone(p.own), func(c *call) bool {
		return !c.succeeded && !c.placed && c.kind != history.TrimCalled || c.called > p.damageReportedAt || c.kind == history.ReadCalled && c.returned > p.damageReportedAt
	})
	return problem[logState]{model: logModel{p.calls}, calls: effective, history: p.history}
}
