package faults

import "slices"

// A span is the bytes [from, to) of a file.
type span struct{ from, to int64 }

// wholeFile reaches past the end of any file.
var wholeFile = span{0, maxFileSize}

// pages widens s to the pages that it touches.
func (s span) pages() span { return span{s.from - s.from%pageSize, endOfPage(s.to)} }

// innerPages narrows s to the pages that it fills.
func (s span) innerPages() span { return span{endOfPage(s.from), s.to - s.to%pageSize} }

// endOfPage rounds a size up to whole pages.
func endOfPage(size int64) int64 { return (size + pageSize - 1) / pageSize * pageSize }

// spans is an immutable set of bytes. Its spans are in order and not empty, and no
// two touch.
type spans []span

func (set spans) with(s span) spans {
	if s.from >= s.to {
		return set
	}
	first := 0
	for first < len(set) && set[first].to < s.from {
		first++
	}
	end := first
	for ; end < len(set) && set[end].from <= s.to; end++ {
		s = span{min(s.from, set[end].from), max(s.to, set[end].to)}
	}
	return slices.Concat(set[:first], spans{s}, set[end:])
}

// without takes spans that are in order and do not overlap.
func (set spans) without(cuts ...span) (left spans) {
	for _, s := range set {
		for ; len(cuts) > 0 && cuts[0].from < s.to; cuts = cuts[1:] {
			if cuts[0].from > s.from {
				left = append(left, span{s.from, cuts[0].from})
			}
			if s.from = max(s.from, cuts[0].to); s.from >= s.to {
				break
			}
		}
		if s.from < s.to {
			left = append(left, s)
		}
	}
	return left
}

func (set spans) within(s span) (inside spans) {
	for _, each := range set {
		if each = (span{max(each.from, s.from), min(each.to, s.to)}); each.from < each.to {
			inside = append(inside, each)
		}
	}
	return inside
}

func (set spans) total() (bytes int64) {
	for _, s := range set {
		bytes += s.to - s.from
	}
	return bytes
}
