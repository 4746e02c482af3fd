package check

import (
	"bytes"
	"fmt"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// logModel is an append-only log. Offsets rise, with gaps if the log likes. A
// read returns every record from where it starts, or from the trim point if that
// is later, to the end, and nothing else.
type logModel struct{ *calls }

// logState is a chain of appends from the newest back, and the offset before which
// records may have been dropped.
type logState struct {
	newest  *logLink
	trimmed uint64
}

type logLink struct {
	append *call
	before *logLink
}

func (m logModel) step(s logState, c *call) (bool, logState) {
	switch c.kind {
	case history.AppendCalled:
		if last := s.newest; last != nil && c.offset < last.append.offset+uint64(len(m.records(last.append))) {
			return false, s
		}
		s.newest = &logLink{c, s.newest}
	case history.TrimCalled:
		s.trimmed = max(s.trimmed, m.request(c).Offset)
	default:
		return m.allows(s, m.request(c).Offset, m.answer(c)), s
	}
	return true, s
}

func (m logModel) allows(s logState, from uint64, got *history.Event) bool {
	unmatched := len(got.Records)
	if len(got.Offsets) != unmatched {
		return false
	}
	for link := s.newest; link != nil; link = link.before {
		records := m.records(link.append)
		for i := len(records) - 1; i >= 0; i-- {
			offset := link.append.offset + uint64(i)
			if unmatched == 0 {
				return offset < max(from, s.trimmed)
			}
			unmatched--
			if offset < from || got.Offsets[unmatched] != offset || !bytes.Equal(got.Records[unmatched], records[i]) {
				return false
			}
		}
	}
	return unmatched == 0
}

// equal can ignore the chain: rising offsets leave one order for any set of
// appends, and porcupine compares states only when the same calls led to them.
func (logModel) equal(a, b logState) bool { return a.trimmed == b.trimmed }

func (logModel) eager(c *call) bool { return c.kind != history.AppendCalled }

// awaits gives the lowest pending append below an append, or shown by a read.
func (m logModel) awaits(_ logState, c *call, pending []*call) (first *call) {
	below := c.offset
	if offsets := m.answer(c).Offsets; c.kind == history.ReadCalled && len(offsets) > 0 {
		below = offsets[len(offsets)-1] + 1
	}
	for _, other := range pending {
		if other.kind == history.AppendCalled && other.offset < below {
			first, below = other, other.offset
		}
	}
	return first
}

// contradicted gives the append that an append overlaps, or the first that a read lacks or has wrong.
func (m logModel) contradicted(s logState, c *call) (first *call) {
	if c.kind == history.AppendCalled {
		return s.newest.append
	}
	got, read := m.answer(c), map[uint64][]byte{}
	for i, offset := range got.Offsets[:min(len(got.Offsets), len(got.Records))] {
		read[offset] = got.Records[i]
	}
	from := max(m.request(c).Offset, s.trimmed)
	for link := s.newest; link != nil; link = link.before {
		for i, record := range m.records(link.append) {
			offset := link.append.offset + uint64(i)
			if answer, present := read[offset]; present && !bytes.Equal(answer, record) || !present && offset >= from {
				first = link.append
			}
		}
	}
	return first
}

func (m logModel) describeState(s logState) string {
	text := "nothing has been appended"
	if s.newest != nil {
		records, oldest := 0, s.newest
		for link := s.newest; link != nil; link = link.before {
			records, oldest = records+len(m.records(link.append)), link
		}
		last := s.newest.append
		text = fmt.Sprintf("%s appended, at offsets %d to %d", plural(records, "record"), oldest.append.offset, last.offset+uint64(len(m.records(last)))-1)
	}
	if s.trimmed > 0 {
		text += fmt.Sprintf("; trimmed before offset %d", s.trimmed)
	}
	return text
}

func (m logModel) describe(c *call) string {
	request, got := m.request(c), m.answer(c)
	where := ""
	if request.Name != "" {
		where = " in " + request.Name
	}
	switch {
	case c.kind == history.AppendCalled:
		return fmt.Sprintf("append of %s at offset %d%s", plural(len(m.records(c)), "record"), c.offset, where)
	case c.kind == history.TrimCalled:
		return fmt.Sprintf("trim before offset %d%s", request.Offset, where)
	case len(got.Offsets) == 0:
		return fmt.Sprintf("read from offset %d%s, which gave nothing", request.Offset, where)
	default:
		return fmt.Sprintf("read from offset %d%s, which gave %s from %d to %d",
			request.Offset, where, plural(len(got.Offsets), "record"), got.Offsets[0], got.Offsets[len(got.Offsets)-1])
	}
}
