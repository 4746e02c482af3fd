package faults

// extents is an immutable set of bytes, as [spans] is, for one that may have many parts and
// many versions: a change copies only a few of them.
type extents struct {
	// starts has the start of each part, by its end. No two parts touch.
	starts table[int64, int64]
	total  int64
}

// touching returns the parts that overlap s or border on it.
func (e extents) touching(s span) (parts spans) {
	e.starts.from(s.from, func(to, from int64) bool {
		if from <= s.to {
			parts = append(parts, span{from, to})
		}
		return to < s.to
	})
	return parts
}

func (e extents) within(s span) spans { return e.touching(s).within(s) }

func (e extents) with(s span) extents {
	if s.from >= s.to {
		return e
	}
	old := e.touching(s)
	return e.replacing(old, old.with(s))
}

func (e extents) without(s span) extents {
	if s.from >= s.to {
		return e
	}
	old := e.touching(s)
	return e.replacing(old, old.without(s))
}

// replacing is for a change that only adds bytes or only takes them away.
func (e extents) replacing(old, next spans) extents {
	gain := next.total() - old.total()
	if gain == 0 {
		return e
	}
	e = extents{e.starts.fork(), e.total + gain}
	for _, s := range old {
		e.starts.remove(s.to)
	}
	for _, s := range next {
		e.starts.set(s.to, s.from)
	}
	return e
}
