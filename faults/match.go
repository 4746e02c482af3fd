package faults

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/spf13/afero"
)

// A Listing is a directory tree by names and contents. Its keys are absolute,
// clean paths; it holds every directory but the root.
type Listing map[string]Entry

// An Entry is one name in a [Listing].
type Entry struct {
	// Type is zero, [fs.ModeDir] or [fs.ModeSymlink].
	Type fs.FileMode
	// Data is a file's bytes or a symbolic link's target.
	Data string
}

// List reads everything below root on any filesystem, with root as "/".
func List(fsys afero.Fs, root string) (Listing, error) {
	listing := Listing{}
	if err := listing.read(fsys, root, "/"); err != nil {
		return nil, fmt.Errorf("listing %s: %w", root, err)
	}
	return listing, nil
}

func (l Listing) read(fsys afero.Fs, dir, listedAs string) error {
	infos, err := afero.ReadDir(fsys, dir)
	for i := 0; err == nil && i < len(infos); i++ {
		name, key := path.Join(dir, infos[i].Name()), path.Join(listedAs, infos[i].Name())
		e := Entry{Type: infos[i].Mode().Type()}
		switch links, canReadLinks := fsys.(afero.LinkReader); {
		case e.Type == fs.ModeDir:
			err = l.read(fsys, name, key)
		case e.Type == fs.ModeSymlink && canReadLinks:
			e.Data, err = links.ReadlinkIfPossible(name)
		case e.Type == 0:
			var data []byte
			data, err = afero.ReadFile(fsys, name)
			e.Data = string(data)
		}
		l[key] = e
	}
	return err
}

// List returns the state's names and contents.
func (s *State) List() Listing {
	listing := Listing{}
	var visit func(dir *inode, prefix string)
	visit = func(dir *inode, prefix string) {
		for name, id := range dir.entries.all {
			n := s.image.get(id)
			listing[prefix+name] = Entry{Type: n.mode.Type(), Data: n.target()}
			visit(n, prefix+name+"/")
		}
	}
	visit(s.image.get(rootID), "/")
	return listing
}

// Match reports whether the power loss could leave these names and contents, and
// returns a state that does. Where the profile allows garbage, any bytes match
// it, and the state holds the model's own. Modes and inode numbers are ignored.
//
// Match does not enumerate states: it settles names one change at a time, and
// each file one sector at a time.
func (c *Crash) Match(want Listing) (*State, bool) {
	m := &matcher{decider: c.newDecider(), want: want, children: map[string][]string{}, fits: map[fileAt]fit{}}
	for name := range want {
		dir, base := path.Split(name)
		if _, listed := want[path.Clean(dir)]; dir != "/" && !listed {
			return nil, false
		}
		m.children[dir] = append(m.children[dir], base)
	}
	if c.profile.Order == OrderAll {
		return m.matchCuts()
	}
	m.dropped = make([]bool, len(c.names))
	if !m.settle(c.durable, 0) {
		return nil, false
	}
	var data []Choice
	for _, name := range m.found {
		data = append(data, m.fits[name].choices...)
	}
	files := replay(data)
	names := c.keeping(func(seq int) bool {
		i, _ := indexOfChange(c.names, seq)
		return !m.dropped[i]
	})
	return m.state(func(q question) int {
		if q.file != nil {
			return files(q)
		}
		return names(q)
	}), true
}

type fileAt struct {
	id   identity
	path string
}

// A fit is whether, and by which choices, a file can hold the wanted bytes.
type fit struct {
	ok      bool
	choices []Choice
}

type matcher struct {
	*decider
	want Listing
	// children lists want by directory; the keys end in a slash.
	children map[string][]string
	fits     map[fileAt]fit
	// dropped marks the names lost on the path being tried.
	dropped []bool
	// found holds the files that the latest comparison reached.
	found []fileAt
}

func (m *matcher) matchCuts() (*State, bool) {
	for i := range m.plan.cuts {
		state := m.state(func(question) int { return i })
		if maps.Equal(state.List(), m.want) {
			return state, true
		}
	}
	return nil, false
}

// settle decides names[next:] on top of t, backing out as soon as an entry that
// no later change touches is wrong.
func (m *matcher) settle(t tree, next int) bool {
	m.found = m.found[:0]
	if !m.agrees(&t, t.get(rootID), "/", m.names[next:]) {
		return false
	}
	if next == len(m.names) {
		return true
	}
	if m.blocker(next, m.dropped) == nil {
		kept := t.fork()
		m.names[next].apply(&kept, m.timesOf)
		if m.dropped[next] = false; m.settle(kept, next+1) {
			return true
		}
	}
	m.dropped[next] = true
	return m.settle(t, next+1)
}

// agrees compares a directory with want, but for entries that may yet change.
func (m *matcher) agrees(t *tree, dir *inode, prefix string, undecided []*nameChange) bool {
	settled := func(name string) bool {
		return !slices.ContainsFunc(undecided, func(c *nameChange) bool { return c.touches(entry{dir.id, name}) })
	}
	if slices.ContainsFunc(m.children[prefix], func(name string) bool { return dir.entries.get(name) == 0 && settled(name) }) {
		return false
	}
	for name, id := range dir.entries.all {
		if !settled(name) {
			continue
		}
		n := t.get(id)
		want, listed := m.want[prefix+name]
		switch {
		case !listed || want.Type != n.mode.Type():
			return false
		case n.isDir() && !m.agrees(t, n, prefix+name+"/", undecided):
			return false
		case !n.isDir() && !m.fileAgrees(n, prefix+name):
			return false
		}
	}
	return true
}

func (m *matcher) fileAgrees(n *inode, name string) bool {
	at, want := fileAt{n.id, name}, m.want[name].Data
	if n.links > 1 && slices.ContainsFunc(m.found, func(f fileAt) bool { return f.id == n.id && m.want[f.path].Data != want }) {
		return false
	}
	m.found = append(m.found, at)
	known, ok := m.fits[at]
	if !ok {
		known = m.fit(n, []byte(want))
		m.fits[at] = known
	}
	return known.ok
}

func (m *matcher) fit(n *inode, want []byte) fit {
	size := int64(len(want))
	i := slices.IndexFunc(m.plan.files, func(f filePlan) bool { return f.id == n.id })
	if i < 0 {
		return fit{ok: n.data.size == size && bytes.Equal(n.data.bytes(0, size), want)}
	}
	plan := &m.plan.files[i]
	for option, o := range plan.sizes {
		if size > o.size || size <= o.size-int64(max(1, o.spread)) {
			continue
		}
		f := &fileOutcome{filePlan: plan}
		m.choices, m.images, m.answer = nil, m.images[:0], m.answersFor(want, option)
		m.decideFile(f)
		if m.holds(f, want) {
			return fit{ok: true, choices: slices.Clone(m.choices)}
		}
	}
	return fit{}
}

// answersFor answers one file's questions so as to come closest to want.
func (m *matcher) answersFor(want []byte, sizeOption int) answerer {
	return func(q question) int {
		switch q.topic {
		case askSize:
			return sizeOption
		case askByte:
			return int(q.file.length) - len(want)
		case askSector:
			return m.closest(q, want[q.images[0].start:][:q.images[0].length])
		default:
			return int(m.fillOf(q, want))
		}
	}
}

// closest prefers the version that explains the most bytes, since a gap limits
// what later sectors may hold.
func (m *matcher) closest(q question, want []byte) int {
	best := -1
	for i, s := range q.images {
		if bytes.Equal(s.data, trimNULs(want[:s.valid])) && (m.profile.Garbage || len(trimNULs(want[s.valid:])) == 0) &&
			(best < 0 || s.valid > q.images[best].valid) {
			best = i
		}
	}
	if best < 0 && q.options > len(q.images) {
		return len(q.images) // A noisy sector explains anything.
	}
	return max(0, best)
}

// fillOf returns the fill that gives want exactly, or else garbage.
func (m *matcher) fillOf(q question, want []byte) fill {
	candidate := *q.file
	for _, candidate.fill = range []fill{fillNULs, fillStale} {
		if int(candidate.fill) < q.options && bytes.Equal(m.render(&candidate).bytes(0, candidate.length), want) {
			return candidate.fill
		}
	}
	return fillGarbage
}

// holds reports whether f has the wanted bytes wherever it is not noise.
func (m *matcher) holds(f *fileOutcome, want []byte) bool {
	got := m.render(f).bytes(0, f.length)
	for _, s := range f.images {
		switch end := s.start + s.length; {
		case s.damage == noisy:
			copy(got[s.start:end], want[s.start:])
		case f.fill == fillGarbage:
			copy(got[s.start+s.valid:end], want[s.start+s.valid:])
		}
	}
	return bytes.Equal(got, want)
}
