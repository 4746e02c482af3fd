package faults

import (
	"bytes"
	"slices"
)

// A power loss is a series of questions: which names survive, and then, for each
// dirty file that still has a name, its size, the version of each dirty sector,
// and what shows where the size outran the data. Earlier answers narrow later
// questions, so every series of answers is a legal state. Replay, enumeration,
// sampling and matching differ only in who answers.

type topic uint8

const (
	askName topic = iota
	askCut
	askSize
	askSector
	askFill
	// askByte refines an answer that tears at any byte.
	askByte
)

type question struct {
	topic   topic
	label   string
	options int
	// name indexes the crash's names, for askName.
	name int
	// file holds the answers so far, for questions about a file.
	file *fileOutcome
	// images are the first options of askSector; the rest are kinds of damage.
	images []sectorImage
}

type answerer func(question) int

// A sectorImage is what one version of a file has in one sector.
type sectorImage struct {
	start   int64
	version int
	// data omits trailing NULs.
	data []byte
	// Of the length bytes that lie inside the file, the version reached only the
	// first valid. The rest is a gap.
	valid, length int64
	damage        damage
}

func (s *sectorImage) hasGap() bool { return s.valid < s.length }

type damage uint8

const (
	undamaged damage = iota
	// noisy is noise throughout, synced bytes included.
	noisy
	// newHead and newTail mix the latest and the oldest version at some byte.
	newHead
	newTail
)

// fill is what shows in a file's gaps.
type fill uint8

const (
	fillNULs fill = iota
	fillGarbage
	fillStale
)

// A fileOutcome is what a power loss did to one dirty file.
type fileOutcome struct {
	*filePlan
	// The file is version base cut to length, with images laid over it.
	base   int
	length int64
	images []sectorImage
	fill   fill
	// Versions after horizon left no trace.
	horizon int
}

// A decider derives states from answers. It reuses its memory from one state to
// the next.
type decider struct {
	*Crash
	answer  answerer
	choices []Choice
	// cut is where an ordered disk stopped.
	cut cut
	// lost marks the crash's names.
	lost       []bool
	files      []fileOutcome
	images     []sectorImage
	candidates []sectorImage
}

func (c *Crash) newDecider() *decider {
	c.once.Do(c.makePlan)
	sectors := 0
	for i := range c.plan.files {
		sectors += len(c.plan.files[i].sectors)
	}
	return &decider{
		Crash: c, lost: make([]bool, len(c.names)),
		files: make([]fileOutcome, 0, len(c.plan.files)), images: make([]sectorImage, 0, sectors),
	}
}

func (d *decider) ask(q question) int {
	if q.options <= 1 {
		return 0
	}
	value := d.answer(q)
	if value != 0 {
		d.choices = append(d.choices, Choice{Label: q.label, Value: value})
	}
	return value
}

// derive asks every question, and returns the image that the answers describe.
func (d *decider) derive(answer answerer) tree {
	d.answer, d.choices, d.files, d.images = answer, d.choices[:0], d.files[:0], d.images[:0]
	d.decideNames()
	image := d.durable.fork()
	for i, change := range d.names {
		if !d.lost[i] {
			change.apply(&image, d.timesOf)
		}
	}
	for _, change := range d.names {
		change.eachInode(image.prune)
	}
	for _, id := range d.orphans {
		image.prune(id)
	}
	for i := range d.plan.files {
		f := &d.plan.files[i]
		if image.get(f.id) == nil {
			continue
		}
		d.files = append(d.files, fileOutcome{filePlan: f})
		outcome := &d.files[len(d.files)-1]
		d.decideFile(outcome)
		if data := d.render(outcome); !data.same(f.durable) {
			image.setData(f.id, data, d.timesOf(f.id))
		}
	}
	return image
}

func (d *decider) state(answer answerer) *State { return d.stateOf(d.derive(answer)) }

// stateOf wraps the image that derive last returned.
func (d *decider) stateOf(image tree) *State {
	s := &State{crash: d.Crash, image: image}
	if len(d.choices) > 0 {
		s.choices = slices.Clone(d.choices)
	}
	return s
}

func (d *decider) decideNames() {
	if d.profile.Order != OrderNone {
		d.cut = d.plan.cuts[d.ask(question{topic: askCut, label: d.plan.cutLabel, options: len(d.plan.cuts)})]
		for i, change := range d.names {
			d.lost[i] = change.seq >= d.cut.firstLost
		}
		return
	}
	for i := range d.names {
		d.lost[i] = d.blocker(i, d.lost) != nil ||
			d.ask(question{topic: askName, label: d.plan.nameLabels[i], options: 2, name: i}) == 1
	}
}

// blocker returns a lost change that names[i] cannot outlive, or nil.
func (c *Crash) blocker(i int, lost []bool) *nameChange {
	if c.profile.Order != OrderNone && i > 0 && lost[i-1] {
		return c.names[i-1]
	}
	for _, seq := range c.names[i].needs {
		if j, pending := indexOfChange(c.names, seq); pending && lost[j] {
			return c.names[j]
		}
	}
	return nil
}

func (d *decider) decideFile(f *fileOutcome) {
	first := len(d.images)
	if d.profile.Order == OrderAll {
		d.cutFile(f)
		f.images = d.images[first:]
		return
	}
	option := f.sizes[d.ask(question{topic: askSize, label: f.sizeLabel, options: len(f.sizes), file: f})]
	f.base, f.length, f.horizon = option.version, option.size, len(f.changes)
	if option.spread > 1 {
		f.length -= int64(d.ask(question{topic: askByte, label: d.plan.prefix + "last byte of " + f.name, options: option.spread, file: f}))
	}
	firstGap := int64(-1)
	for i := range f.sectors {
		s := &f.sectors[i]
		if s.start >= f.length {
			break
		}
		image := sectorImage{start: s.start, length: min(d.profile.Sector, f.length-s.start)}
		if firstGap < 0 || d.profile.Holes || s.saved {
			image = d.decideSector(f, s)
		}
		if firstGap < 0 && image.hasGap() {
			firstGap = image.start + image.valid
		}
		d.images = append(d.images, image)
	}
	f.images = d.images[first:]
	if firstGap >= 0 && d.profile.Garbage {
		options := int(fillStale)
		if d.freed.size > firstGap {
			options++
		}
		f.fill = fill(d.ask(question{topic: askFill, label: d.plan.prefix + "gaps in " + f.name, options: options, file: f}))
	}
}

// cutFile applies the one global cut to a file.
func (d *decider) cutFile(f *fileOutcome) {
	for f.base < len(f.changes) && f.changes[f.base].seq < d.cut.firstLost {
		f.base++
	}
	f.length = f.size(f.base)
	if d.cut.tornAt != 0 && f.base < len(f.changes) && f.changes[f.base].seq == d.cut.firstLost {
		f.length = max(f.length, d.cut.tornAt)
		for at := d.cut.tornAt; at < min(f.changes[f.base].to, f.length); at += d.profile.Sector {
			d.images = append(d.images, d.imageOf(f, at, f.base, f.length))
		}
		f.base++
	}
	f.horizon = f.base
}

// imageOf returns a version of the sector at start, cut off at the offset limit.
func (d *decider) imageOf(f *fileOutcome, start int64, version int, limit int64) sectorImage {
	image := sectorImage{start: start, version: version, length: min(d.profile.Sector, f.length-start)}
	if image.valid = max(0, min(image.length, min(limit, f.size(version))-start)); image.valid > 0 {
		image.data = trimNULs(f.version(version).view(start, image.valid))
	}
	return image
}

// listImages returns, latest first, what a sector may hold given the file's size.
func (d *decider) listImages(f *fileOutcome, s *sectorPlan) []sectorImage {
	versions := s.versions
	if !d.profile.LooseTruncate {
		// A block that a truncation freed is not written again unless the truncation
		// landed. One that it kept is rewritten in place at any time.
		frees := func(v int) bool { return v > f.base && f.shrinks(v) && f.size(v) <= s.start-s.start%pageSize }
		if i := slices.IndexFunc(versions, frees); i >= 0 {
			versions = versions[:i]
		}
	}
	d.candidates = d.candidates[:0]
	limit := f.length
	for _, version := range slices.Backward(versions) {
		d.offer(d.imageOf(f, s.start, version, limit))
		if d.profile.LooseTruncate && limit < f.length {
			d.offer(d.imageOf(f, s.start, version, f.length))
		}
		if version <= f.base && f.shrinks(version) {
			limit = min(limit, f.size(version))
		}
	}
	return d.candidates
}

// offer adds a candidate unless it looks just like the one before.
func (d *decider) offer(image sectorImage) {
	if n := len(d.candidates); n > 0 {
		last := &d.candidates[n-1]
		if bytes.Equal(last.data, image.data) && (last.valid == image.valid || !d.profile.Garbage) {
			last.valid = max(last.valid, image.valid)
			return
		}
	}
	d.candidates = append(d.candidates, image)
}

func (d *decider) decideSector(f *fileOutcome, s *sectorPlan) sectorImage {
	images := d.listImages(f, s)
	latest, oldest := images[0], images[len(images)-1]
	q := question{topic: askSector, label: s.label, options: len(images), file: f, images: images}
	var from, to int
	if d.profile.UnsafeSectors && (!s.saved || len(s.versions) > 1) {
		q.options += int(noisy)
		if from, to = difference(latest.data, oldest.data); to-from > 1 {
			q.options += int(newTail - noisy)
		}
	}
	value := d.ask(q)
	if value < len(images) {
		return images[value]
	}
	image := oldest
	image.damage, image.valid, image.data = noisy+damage(value-len(images)), image.length, make([]byte, image.length)
	if image.damage == noisy {
		garbage(image.data, f.id, s.start)
		return image
	}
	at := to - 1 - d.ask(question{topic: askByte, label: d.plan.prefix + "tear in " + s.label[len(d.plan.prefix):], options: to - from - 1, file: f})
	head, tail := latest.data, oldest.data
	if image.damage == newTail {
		head, tail = tail, head
	}
	copy(image.data, tail)
	clear(image.data[copy(image.data[:at], head):at])
	return image
}

// difference returns the smallest range outside which a and b, padded with NULs,
// are equal.
func difference(a, b []byte) (from, to int) {
	if len(a) < len(b) {
		a, b = b, a
	}
	differs := func(i int) bool { return i < len(b) && a[i] != b[i] || i >= len(b) && a[i] != 0 }
	to = len(a)
	for to > 0 && !differs(to-1) {
		to--
	}
	for from < to && !differs(from) {
		from++
	}
	return from, to
}
