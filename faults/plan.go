package faults

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// powerLossLabel starts the label of each choice that a power loss makes.
const powerLossLabel = "power-loss-"

// IsPowerLossLabel reports whether a choice with this label decides what a power loss
// leaves. Labels are saved with failures, so the answer does not change between releases.
func IsPowerLossLabel(label string) bool { return strings.HasPrefix(label, powerLossLabel) }

// A plan is a crash's pending changes, arranged so that each state is cheap to
// derive.
type plan struct {
	prefix string
	// nameLabels labels the crash's names, where each may be lost on its own.
	nameLabels []string
	// cuts lists, latest first, where an ordered disk may have stopped.
	cuts     []cut
	cutLabel string
	files    []filePlan
}

// A cut loses the change numbered firstLost and all ordered after it, except
// that a write may have landed up to the offset tornAt.
type cut struct {
	firstLost int
	tornAt    int64
}

// A filePlan holds the versions of one dirty file. Version zero is the durable
// content, and version i is the content after changes[i-1].
type filePlan struct {
	id      identity
	durable content
	changes []*dataChange
	// name is unique among the plan's files.
	name      string
	sizeLabel string
	// sizes lists the sizes that the file may come back with: latest first, and then
	// those inside gaps.
	sizes   []sizeOption
	sectors []sectorPlan
}

// A sizeOption is a size that a version had, or grew through.
type sizeOption struct {
	version int
	size    int64
	// spread, if not zero, is how many sizes from size downwards this stands for.
	spread int
	// inGap marks the end of a page that the version skipped, and a later write filled.
	inGap bool
}

// A sectorPlan lists, oldest first, the versions in which a dirty sector changed.
type sectorPlan struct {
	start    int64
	label    string
	versions []int
	// saved says that a synchronous write has made the first of them durable.
	saved bool
}

func (f *filePlan) version(i int) content {
	if i == 0 {
		return f.durable
	}
	return f.changes[i-1].after
}

func (f *filePlan) size(version int) int64 {
	if version == 0 {
		return f.durable.size
	}
	return f.changes[version-1].after.size
}

func (f *filePlan) shrinks(version int) bool {
	return version > 0 && f.size(version) < f.size(version-1)
}

// labelSet makes labels unique. They avoid call numbers so that saved choices
// still fit when steps are dropped from a run.
type labelSet map[string]int

func (used labelSet) unique(label string) string {
	for used[label]++; used[label] > 1; used[label]++ {
		label += " #" + strconv.Itoa(used[label])
	}
	return label
}

func (c *Crash) makePlan() {
	p := &c.plan
	p.prefix = powerLossLabel + strconv.Itoa(c.powerLosses+1) + " "
	used := labelSet{}
	for id, newest := range c.dirty.all {
		f := filePlan{id: id, durable: c.durable.get(id).data, changes: newest.oldestFirst(), name: used.unique(newest.path)}
		if c.profile.Order != OrderAll {
			f.sizeLabel = p.prefix + "size of " + f.name
			f.planSectors(c.profile.Sector, p.prefix)
			f.planSizes(c.profile)
			f.dropSizesBelowSaved()
			f.putGapSizesLast()
		}
		p.files = append(p.files, f)
	}
	if c.profile.Order != OrderNone {
		c.planCuts()
		return
	}
	p.nameLabels = make([]string, len(c.names))
	for i, change := range c.names {
		p.nameLabels[i] = used.unique(p.prefix + change.change().String())
	}
}

func (c *Crash) planCuts() {
	p := &c.plan
	p.cutLabel = p.prefix + "latest names lost"
	p.cuts = append(make([]cut, 0, len(c.names)+1), cut{firstLost: c.lastChange + 1})
	for i, change := range c.names {
		// A crash from [Crash.Under] may hold the parts of a rename that it keeps whole.
		inRename := i > 0 && c.names[i-1].call == change.call && (change.kind == addNewName || change.kind == dropOldName)
		if !inRename || c.profile.Rename != RenameAtomic {
			p.cuts = append(p.cuts, cut{firstLost: change.seq})
		}
	}
	if c.profile.Order == OrderAll {
		p.cutLabel = p.prefix + "latest changes lost"
		sector := c.profile.Sector
		for i := range p.files {
			for _, change := range p.files[i].changes {
				p.cuts = append(p.cuts, cut{firstLost: change.seq})
				for at := change.from - change.from%sector + sector; at < change.to; at += sector {
					p.cuts = append(p.cuts, cut{firstLost: change.seq, tornAt: at})
				}
			}
		}
	}
	slices.SortFunc(p.cuts, func(a, b cut) int {
		return cmp.Or(b.firstLost-a.firstLost, cmp.Compare(b.tornAt, a.tornAt))
	})
}

func (f *filePlan) planSizes(profile Profile) {
	f.sizes = make([]sizeOption, 0, len(f.changes)+1+int(f.dirtyBytes()/profile.Sector))
	var rangeEnds []int64
	for version := len(f.changes); version > 0; version-- {
		change, before, after := f.changes[version-1], f.size(version-1), f.size(version)
		if rangeEnds = append(rangeEnds, change.rangeEnds...); after == before {
			continue
		}
		f.sizes = append(f.sizes, sizeOption{version: version, size: after})
		if !change.isWrite() {
			rangeEnds = nil
			continue
		}
		lowest := max(before+1, change.from)
		for at := (after - 1) / profile.Sector * profile.Sector; at >= lowest; at -= profile.Sector {
			f.sizes = append(f.sizes, sizeOption{version: version, size: at})
		}
		if profile.UnsafeSectors && after > lowest {
			f.sizes = append(f.sizes, sizeOption{version: version, size: after - 1, spread: int(after - lowest)})
		}
		// A write past the end also pads the old last page, and xfs grows the file
		// when that page alone is written back.
		if padded := endOfPage(before); before < padded && padded < lowest {
			f.sizes = append(f.sizes, sizeOption{version: version, size: padded})
		}
		for _, end := range f.pagesWrittenAfter(version, span{endOfPage(before), change.from - 1}.innerPages()) {
			f.sizes = append(f.sizes, sizeOption{version: version, size: end, inGap: true})
		}
		for _, end := range rangeEnds {
			if before < end && end < after {
				f.sizes = append(f.sizes, sizeOption{version: version, size: end})
			}
		}
	}
	f.sizes = append(f.sizes, sizeOption{size: f.durable.size})
}

// pagesWrittenAfter returns the ends of the pages in s that a later version wrote to.
func (f *filePlan) pagesWrittenAfter(version int, s span) (ends []int64) {
	i, _ := slices.BinarySearchFunc(f.sectors, s.from, func(sector sectorPlan, at int64) int { return cmp.Compare(sector.start, at) })
	for ; i < len(f.sectors) && f.sectors[i].start < s.to; i++ {
		if slices.ContainsFunc(f.sectors[i].versions, func(v int) bool { return v > version && f.changes[v-1].isWrite() }) {
			ends = append(ends, endOfPage(f.sectors[i].start+1))
		}
	}
	return slices.Compact(ends)
}

// putGapSizesLast keeps the other sizes at the indexes by which saved choices name them.
func (f *filePlan) putGapSizesLast() {
	if inGap := func(o sizeOption) bool { return o.inGap }; slices.ContainsFunc(f.sizes, inGap) {
		gaps := slices.DeleteFunc(slices.Clone(f.sizes), func(o sizeOption) bool { return !o.inGap })
		f.sizes = append(slices.DeleteFunc(f.sizes, inGap), gaps...)
	}
}

// dropSizesBelowSaved leaves only the sizes that synchronous writes still allow.
func (f *filePlan) dropSizesBelowSaved() {
	// Sizes come latest first, so one walk back through the changes serves them all.
	version, least := len(f.changes), int64(0)
	allowed := f.sizes[:0]
	for _, option := range f.sizes {
		for ; version > 0 && version >= option.version; version-- {
			if saved := f.changes[version-1].saved; saved != nil {
				least = max(least, saved[len(saved)-1].to)
			}
		}
		if option.size >= least || endOfPage(option.size) >= least && f.skipsLastPage(option) {
			option.spread = int(min(int64(option.spread), max(0, option.size-least+1)))
			allowed = append(allowed, option)
		}
		if least > 0 && option.version > 0 && !f.changes[option.version-1].isWrite() {
			break // This truncation has been saved.
		}
	}
	f.sizes = allowed
}

// skipsLastPage reports whether the file grew from this size by a write that began beyond
// its last page. A later write into that page neither grows the file nor needs a block, so
// ext4 does not save the size for it, even under O_SYNC.
func (f *filePlan) skipsLastPage(option sizeOption) bool {
	i := slices.IndexFunc(f.changes[option.version:], func(c *dataChange) bool { return c.after.size != option.size })
	return option.size == f.size(option.version) && i >= 0 && f.changes[option.version+i].from >= endOfPage(option.size)
}

func (f *filePlan) dirtyBytes() (total int64) {
	for _, change := range f.changes {
		total += change.to - change.from
	}
	return total
}

// dirtySectors returns the starts of the sectors that were written, that share a
// page with the end of a truncation, or that lost bytes to a truncation and then
// came back inside the file.
func (f *filePlan) dirtySectors(sector int64) []int64 {
	starts := make([]int64, 0, len(f.changes)+1+int(f.dirtyBytes()/sector))
	add := func(from, to int64) {
		for at := from - from%sector; from < to && at < to; at += sector {
			starts = append(starts, at)
		}
	}
	var regrown int64
	for version := len(f.changes); version > 0; version-- {
		add(f.changes[version-1].from, f.changes[version-1].to)
		if size := f.size(version); f.shrinks(version) {
			// The kernel zeroes the rest of the last page, which can then be written
			// back ahead of the new size.
			add(size, min(f.size(version-1), endOfPage(size)))
		}
		if size := f.size(version); f.shrinks(version) && regrown > size {
			before := f.version(version - 1)
			for _, index := range before.storedPages(size) {
				add(max(size, index*pageSize), min(regrown, before.size, (index+1)*pageSize))
			}
		}
		regrown = max(regrown, f.size(version))
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}

func (f *filePlan) planSectors(sector int64, prefix string) {
	starts := f.dirtySectors(sector)
	f.sectors = make([]sectorPlan, len(starts))
	// Most sectors have two versions, so they start with shares of one array.
	shared := make([]int, 2*len(starts))
	for i, start := range starts {
		label := prefix + "sector " + strconv.FormatInt(start/sector, 10) + " of " + f.name
		f.sectors[i] = sectorPlan{start: start, label: label, versions: shared[2*i : 2*i+1 : 2*i+2]}
	}
	for version := 1; version <= len(f.changes); version++ {
		from, to := f.reach(version)
		i, _ := slices.BinarySearch(starts, from-from%sector)
		for ; i < len(starts) && starts[i] < to; i++ {
			f.sectors[i].versions = append(f.sectors[i].versions, version)
		}
		for _, saved := range f.changes[version-1].saved {
			for i, _ := slices.BinarySearch(starts, saved.from); i < len(starts) && starts[i] < saved.to; i++ {
				s := &f.sectors[i]
				s.versions, s.saved = s.versions[len(s.versions)-1:], true
			}
		}
	}
}

// reach returns the bytes that a version wrote, exposed or cut off.
func (f *filePlan) reach(version int) (from, to int64) {
	change, before, after := f.changes[version-1], f.size(version-1), f.size(version)
	if change.isWrite() {
		return min(change.from, before), change.to
	}
	return min(before, after), max(before, after)
}
