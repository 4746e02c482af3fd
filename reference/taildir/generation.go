package taildir

import (
	"container/list"
	"path/filepath"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

// A generation is one run of content, from its first byte to its last. It keeps
// its place when the file is renamed, moves on to a copy when the file is
// truncated or removed, and ends when no file holds it any more.
//
// A blank generation has no fingerprint yet, so only an open handle, a group's
// match or a birth time vouches for it. A shadow is a generation that is held
// back because it has an original.
type generation struct {
	id uint64
	position

	// group is nil when no group covers the file any more. It is then kept track
	// of but not read, so that restoring the group ships nothing twice.
	group   *group
	headers []feed.Header
	file    afero.File
	slot    *list.Element
	pinned  bool
	// keptAt is when it was last found idle and kept open.
	keptAt time.Duration

	// status was taken before the scan listed any directory, and nothing beyond
	// its size is read. So any copy that is shorter than what has been read was
	// seen, and compared, while its original was still there.
	status identity.Status
	// changedAt and changedIn are the time and the scan at which its size or
	// modification time last moved, and stirred is set during that scan. stillAt
	// also counts a rename, and can lie before the source's start.
	changedAt, stillAt time.Duration
	changedIn          uint64
	stirred            bool
	retouch            retouch
	arrival            arrival
	// settled is set when status is old enough to prove the file unchanged.
	settled bool

	// What the latest scan found. A generation that is neither located nor in
	// doubt is missing.
	located, doubted, inGroup bool
	// trouble is why it is in doubt.
	trouble error
	// superseded is set when another file has been seen to have its inode number.
	superseded bool
	// stuck is set when only a failed sync keeps it from going on in a copy.
	stuck bool
	// unnamed is set when the open file is no longer at real. Its name is not
	// looked for again before searchAt.
	unnamed  bool
	searchAt time.Duration

	// absences counts the faultless scans that have missed the file, and searches
	// those that have found no copy since it was given up for lost, at lostAt.
	absences, searches int
	lost               bool
	lostAt             time.Duration
	// ended is set when all that is left is CRI fragments for a successor, or a place
	// among the absentees.
	ended   bool
	absence *list.Element
	// dirModified is the time that its directory had at the last look.
	dirModified int64
	// unwatched is set when no scan had seen it for some while before the latest one, at seenAt.
	unwatched bool
	seenAt    time.Duration
	// looks counts the searches for rotations since it came to be fresh.
	looks int

	// vetted is set when an unread file has been checked for being compressed or a copy.
	vetted, announced bool
	// due is set when there may be something to read. With retry, there may be
	// at the next scan too, even if the file looks the same.
	due, retry, queued bool
	// final is set when the file cannot grow, unsure when it ends in NULs, and failed
	// when it ends in what cannot be decoded.
	final, unsure, failed bool
	// exhausted is set when only the end of the file could make another record.
	exhausted bool
	// undecided is set from undecidedAt on, while a likely original is out of reach.
	undecided   bool
	undecidedAt time.Duration
	// waitingIn and waitingAt are when a CRI file began to wait for its predecessors.
	waitingIn uint64
	waitingAt time.Duration

	// surveyed covers the compressed file as it was when it was last surveyed, and
	// unfinished is set if it then ended in the middle of a member.
	surveyed   identity.Fingerprint
	unfinished bool
	// starts has the fingerprints of its content, by their ends, that a survey was asked for.
	starts   map[int64]identity.Fingerprint
	resurvey bool
	survey   *survey
	inflater *inflater

	stored, removed bool
	// storedSize is the size that its mark last had.
	storedSize int64
	// touchedIn and readIn are the latest batches to hold its mark and its records.
	touchedIn, readIn uint64
}

func (g *generation) dir() string { return filepath.Dir(g.real) }

// proof is the fingerprint of the file as it lies on disk.
func (p *position) proof() identity.Fingerprint {
	if p.format != "" {
		return p.packed
	}
	return p.print
}

func (g *generation) blank() bool { return g.proof().End == 0 }

func (g *generation) shadow() bool { return g.original != 0 }

// readable reports whether g is read in its own right.
func (g *generation) readable() bool { return g.role == followed && !g.shadow() && !g.passedOver() }

// follow has g's lines shipped. What it was known by until now may not be durable.
func (g *generation) follow() {
	if g.role != followed && g.format == "" && !g.shadow() {
		g.print, g.vetted = identity.Fingerprint{}, false
	}
	g.role, g.due = followed, true
}

// passedOver reports whether g is a compressed file from which no lines can be had.
func (g *generation) passedOver() bool {
	return g.packed.End > 0 && g.print.End == 0 && !g.format.Readable()
}

// still returns how long the file has been left alone.
func (g *generation) still(now time.Duration) time.Duration { return now - g.stillAt }

// unread reports whether nothing has been shipped or skipped.
func (g *generation) unread() bool { return g.cursor.Offset == 0 && g.skip == 0 }

func (g *generation) deleted() bool { return g.file != nil && g.status.Links == 0 }

// size is how much content there is to read.
func (g *generation) size() int64 {
	if g.format != "" {
		return g.print.End
	}
	return g.status.Size
}

// worthStoring reports whether a mark would tell a later run anything.
func (g *generation) worthStoring() bool { return !g.blank() || g.aged || g.skip > 0 || g.borrowed }

// needsHandle reports whether the file could not be found again once closed.
func (g *generation) needsHandle() bool {
	return g.deleted() || g.unnamed || g.blank() && !g.aged && (g.status.Size == 0 || !g.inGroup)
}

func (s *Source) add(p position) *generation {
	s.lastID++
	g := &generation{id: s.lastID, position: p, changedAt: s.now, seenAt: s.now}
	s.generations = append(s.generations, g)
	s.enterFamily(g)
	return g
}

// succeed starts a blank generation in the file that old was in.
func (s *Source) succeed(old *generation) *generation {
	g := s.add(position{matched: old.matched, home: old.home, real: old.real, inode: old.inode, birth: old.birth, fresh: old.real == old.home})
	g.group, g.unnamed, g.cursor = old.group, old.unnamed, old.cursor.AfterTruncation()
	return g
}

// remove drops g and its mark. The scan takes it out of the list when it is done.
func (s *Source) remove(g *generation) {
	s.handles.close(g)
	s.dropStream(g)
	s.leaveFamily(g)
	g.removed, g.located = true, false
	s.touch(g)
}
