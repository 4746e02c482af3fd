package check

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

var rotationSuffix = regexp.MustCompile(`(\.\d{1,3}|[-.](\d{8}|\d{4}-\d\d-\d\d)(-?\d+)?)(\.gz)?$|\.gz$`)

// LogOf returns the path of the log that a file is named as a rotation of, such as
// app.log for app.log.1, app.log-20260131 or app.log.2.gz. It is empty for any other name.
func LogOf(name string) string {
	if at := rotationSuffix.FindStringIndex(name); at != nil {
		return name[:at[0]]
	}
	return ""
}

// relatedNames reports whether some scheme of rotation could make one name of the other.
// It is generous, since it decides what a subject may do and not what it must.
func relatedNames(a, b string) bool {
	stem := func(name string) string {
		before, _, _ := strings.Cut(path.Base(name), ".")
		return before
	}
	a, b = stem(a), stem(b)
	if len(a) > len(b) {
		a, b = b, a
	}
	rest, ok := strings.CutPrefix(b, a)
	return ok && strings.Trim(rest, "-_0123456789") == ""
}

func (g *generation) hasNameRelatedTo(other *generation) bool {
	return slices.ContainsFunc(g.names, func(name string) bool {
		return slices.ContainsFunc(other.names, func(theirs string) bool { return relatedNames(name, theirs) })
	})
}

func (g *generation) hasBeenNamedForOtherThan(log string) bool {
	return slices.ContainsFunc(g.names, func(name string) bool { return name != log && path.Base(LogOf(name)) != path.Base(log) })
}

// wasWatched reports whether g was written in the glob, or is a copy of what was and has been destroyed.
func (g *generation) wasWatched() bool {
	written := g
	for !written.watched && written.copyOf != nil {
		written = written.copyOf
	}
	return g.watched || written.watched && g.copyOf.ended
}

func (g *generation) name() string {
	if len(g.names) == 0 {
		return ""
	}
	return g.names[len(g.names)-1]
}

// rotatesFrom reports whether g is named as a rotation of the log that other was written as.
func (g *generation) rotatesFrom(other *generation) bool { return g.log != "" && g.log == other.home }

// rename takes note of where a Placed or a Found event shows g.
func (m *DeliveryModel) rename(g *generation, e *history.Event) {
	if e.Place == history.Gone || e.Name == "" {
		return
	}
	leaves := e.Place == history.Elsewhere && (g.place == history.Watched || g.place == history.Beside)
	if leaves || len(g.names) > 0 && path.Dir(e.Name) != path.Dir(g.name()) {
		if g.moved, g.movedUnseen = true, true; g.mayBeClosed || m.now-g.grew > heldOpen {
			g.loseReader()
		}
	}
	if e.Name != g.name() {
		if len(g.names) > 0 {
			m.treatAsCopies(g)
		}
		g.names, g.renamed, g.log = append(slices.Clip(g.names), e.Name), m.now, LogOf(e.Name)
	}
	if e.Place == history.Watched && !g.rotatesFrom(g) {
		g.home, g.homeUnseen = e.Name, g.homeUnseen || g.home != "" && g.home != e.Name
	}
	movedIn := e.Text != "" && e.Text != g.besideLog
	g.besideLog, g.changedLate = e.Text, g.changedLate || movedIn && m.everUp
	m.allowIfRotation(g)
}

// allowIfRotation lets the lines of a file outside the glob arrive, if it could be a true
// rotation. Equal bytes alone do not make it one.
func (m *DeliveryModel) allowIfRotation(g *generation) {
	g.mayArrive = g.mayArrive || g.besideLog != "" && g.changedLate ||
		slices.ContainsFunc(g.sources, func(source *generation) bool { return source.mayArrive && g.hasNameRelatedTo(source) })
}

// change notes that g has content which was not there at the subject's first start.
// Under a rotation's name, nothing tells that from a generation that was missed.
func (m *DeliveryModel) change(g *generation) {
	g.changedLate = g.changedLate || m.everUp
	m.allowIfRotation(g)
	m.indexByFirstLine(g)
}

// findMissed puts in reach the generations that came and went while the subject was
// down, and are now kept as rotations of their log.
func (m *DeliveryModel) findMissed() {
	m.unfound = m.unfound[:0]
	for _, g := range m.generations {
		g.findable = g.unseen && !m.timesMoved && g.place == history.Beside && g.rotatesFrom(g) && g.wasWatched() && m.looksRotated(g)
		g.everFindable = g.everFindable || g.findable
		if g.findable {
			m.unfound = append(m.unfound, g)
		}
	}
}

// recheckMissed follows a change of names or a write. A subject may not have looked until now, and then goes by what it finds.
func (m *DeliveryModel) recheckMissed() {
	m.unfound = slices.DeleteFunc(m.unfound, func(g *generation) bool {
		if m.updateOwed(g); g.due == 0 && !m.looksRotated(g) {
			g.findable = false
		}
		return g.due > 0 || !g.findable
	})
}

// dismissMisfits precedes a change of names or of the reader. A subject that has had a scan to see a
// file which fits no rotation has taken it for anybody's, and a neighbour that comes later proves nothing.
func (m *DeliveryModel) dismissMisfits() {
	scan := m.claims.Scan()
	if !m.reading() || m.now-m.readingSince < scan {
		return
	}
	for _, g := range m.generations {
		if g.unseen && !g.findable && g.place == history.Beside && g.rotatesFrom(g) && m.now-g.renamed >= scan {
			g.unseen = m.looksRotated(g)
		}
	}
}

// number returns a rotation's number, or -1 if it has a date or nothing in its place.
func (g *generation) number() int {
	digits, numbered := strings.CutPrefix(strings.TrimSuffix(strings.TrimPrefix(g.name(), g.log), ".gz"), ".")
	if n, err := strconv.Atoi(digits); numbered && err == nil && len(digits) <= 3 {
		return n
	}
	return -1
}

// looksRotated reports whether g's name fits those of its log's other rotations, and the log is neither
// the generation that it was nor starts with all of g. Otherwise g may be anybody's file, which a subject is right to leave.
func (m *DeliveryModel) looksRotated(g *generation) bool {
	own := g.number()
	follows := own < 2
	for _, other := range m.generations {
		if other.place == history.Watched && other.name() == g.log {
			unchanged := !other.unseen && slices.Contains(other.namesAtStop, g.log)
			if likeCopy := len(g.data) > 0 && bytes.HasPrefix(other.data, g.data); unchanged || likeCopy || other.hidesTruncationFrom(g) {
				return false
			}
		}
		if other.log == g.log && other.place != history.Gone {
			if (other.number() < 0) != (own < 0) {
				return false
			}
			follows = follows || other.number() == own-1 || other.number() == own+1
		}
	}
	return follows
}

// hidesTruncationFrom reports whether a log has grown back with all that was read of it, and a
// rotation does not give that away by starting with those bytes too.
func (g *generation) hidesTruncationFrom(rotation *generation) bool {
	return slices.ContainsFunc(g.replaces, func(old *generation) bool {
		read := old.data[:min(old.read, len(old.data))]
		return bytes.HasPrefix(g.data, read) && !bytes.HasPrefix(rotation.data, read)
	})
}

// distrustTimes gives up the missed generations, which only their times tell from
// the rotations that were there before the subject.
func (m *DeliveryModel) distrustTimes() {
	m.timesMoved = true
	m.findMissed()
}
