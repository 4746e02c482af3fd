package faults

import "slices"

// Interrupted returns some of what a kill could have left during the last call, if that was a
// write across pages. Linux copies a page at a time, and looks for a fatal signal before each.
// The states hold the write up to its last page, and then only its first page.
func (c *Crash) Interrupted() (states []*State) {
	seq := 0
	for _, newest := range c.dirty.all {
		if newest.call == c.calls && newest.isWrite() && !newest.punches && endOfPage(newest.from+1) < newest.to {
			seq = newest.seq
		}
	}
	if seq == 0 {
		return nil
	}
	// A disk that keeps every change in order, and tears at pages, is the cache itself.
	cache := &Crash{volume: c.fork()}
	cache.profile = Journal
	d := cache.newDecider()
	var torn []int
	for i, cut := range d.plan.cuts {
		if cut.firstLost == seq && cut.tornAt != 0 {
			torn = append(torn, i)
		}
	}
	for _, i := range slices.Compact([]int{torn[0], torn[len(torn)-1]}) {
		states = append(states, d.state(func(question) int { return i }))
	}
	return states
}
