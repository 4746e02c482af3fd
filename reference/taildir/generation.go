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
// An unidentified generation has no fingerprint yet, so only an open handle, a group's
// match or a birth time ties it to its file. A generation is held
// back while it seems to be a copy of another, its original.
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
	keptAt  time.Duration
	writers identity.WriterSearch

	// status was taken before the scan listed any directory, and nothing beyond
	// its size is read. So any copy that is shorter than what has been read was
	// seen, and compared, while its original was still there.
	status identity.Status
	// changedAt and changedIn are the time and the scan at which its size or
	// modification time last moved, and justChanged is set during that scan. stillAt
	// also counts a rename, and can lie before the source's start.
	changedAt, stillAt time.Duration
	changedIn          uint64
	justChanged        bool
	mtimeChange        mtimeChange
	arrival            arrival
	// settled is set when status is old enough to prove the file unchanged.
	settled bool

	// What the latest scan found. A generation that is neither located nor
	// uncertain is missing.
	located, uncertain, inGroup bool
	// lastErr is why it is uncertain.
	lastErr error
	// superseded is set when another file has been seen to have its inode number.
	superseded bool
	// syncFailed is set when only a failed sync keeps it from going on in a copy.
	syncFailed bool
	// unnamed is set when the open file is no longer at real. Its name is not
	// looked for again before searchAt.
	unnamed  bool
	searchAt time.Duration

	// mayBeLive is set when the latest scan found it under a log's name too.
	mayBeLive bool

	// missedScans counts the faultless scans that have missed the file, and searches
	// those that have found no copy since it was given up for lost, at lostAt.
	missedScans, searches int
	lost                  bool
	lostAt                time.Duration
	// ended is set when all that is left is CRI fragments for a successor, or a place
	// among the gone files.
	ended    bool
	goneSlot *list.Element
	// dirModified is the time that its directory had at the last look.
	dirModified int64
	// unwatched is set when no scan had seen it for some while before the latest one, at seenAt.
	unwatched bool
	seenAt    time.Duration
	// rotationSearches counts the searches for rotations since it became newlyLive.
	rotationSearches int

	// examined is set when an unread file has been checked for being compressed or a copy.
	examined, announced bool
	// skipsToEnd is set when skip is only where the file happened to end, which need not be between records.
	skipsToEnd bool
	// due is set when there may be something to read. With retry, there may be
	// at the next scan too, even if the file looks the same.
	due, retry, queued bool
	// final is set when the file cannot grow, and failed when it ends in what cannot be decoded.
	final, failed bool
	// room is the length of the NULs that it ends in.
	room int64
	// onlyRoom is set when those NULs are all that is in no record, so that they wait to be filled.
	onlyRoom bool
	// filled is set when a read has found text in the place of those NULs, until the time next moves.
	filled bool
	// exhausted is set when only the end of the file could make another record.
	exhausted bool
	// undecided is set from undecidedAt on, while a likely original is out of reach.
	undecided   bool
	undecidedAt time.Duration
	// waitingIn and waitingAt are when a CRI file began to wait for its predecessors.
	waitingIn uint64
	waitingAt time.Duration

	// checked covers the compressed file as it was at its last archive check, and
	// unfinished is set if it then ended in the middle of a member.
	checked    identity.Fingerprint
	unfinished bool
	// starts has the fingerprints of its content, by their ends, that an archive check was asked for.
	starts       map[int64]identity.Fingerprint
	recheck      bool
	archiveCheck *archiveCheck
	inflater     *inflater

	stored, removed bool
	// storedSize is the size that its mark last had.
	storedSize int64
	// dirtyIn and readIn are the latest batches to hold its mark and its records.
	dirtyIn, readIn uint64
}

func (g *generation) dir() string { return filepath.Dir(g.real) }

// diskFingerprint is the fingerprint of the file as it lies on disk.
func (p *position) diskFingerprint() identity.Fingerprint {
	if p.format != "" {
		return p.packed
	}
	return p.fingerprint
}

func (g *generation) unidentified() bool { return g.diskFingerprint().End == 0 }

func (g *generation) heldBack() bool { return g.original != 0 }

// readable reports whether g is read in its own right.
func (g *generation) readable() bool { return g.role == followed && !g.heldBack() && !g.passedOver() }

// follow has g's lines shipped. What it was known by until now may not be durable.
func (g *generation) follow() {
	if g.role != followed && g.format == "" && !g.heldBack() {
		g.fingerprint, g.examined = identity.Fingerprint{}, false
	}
	g.role, g.due = followed, true
}

// passedOver reports whether g is a compressed file from which no lines can be had.
func (g *generation) passedOver() bool {
	return g.packed.End > 0 && g.fingerprint.End == 0 && !g.format.Readable()
}

// still returns how long the file has been left alone.
func (g *generation) still(now time.Duration) time.Duration { return now - g.stillAt }

// unread reports whether nothing has been shipped or skipped.
func (g *generation) unread() bool { return g.cursor.Offset == 0 && g.skip == 0 }

func (g *generation) deleted() bool { return g.file != nil && g.status.Links == 0 }

// unlinked is deleted as of now, and not of the last scan.
func (g *generation) unlinked() bool {
	if g.file == nil {
		return false
	}
	status, err := identity.StatusOf(g.file.Stat())
	return err == nil && status.Links == 0
}

// size is how much content there is to read.
func (g *generation) size() int64 {
	if g.format != "" {
		return g.fingerprint.End
	}
	return g.status.Size
}

// worthStoring reports whether a mark would tell a later run anything.
func (g *generation) worthStoring() bool {
	return !g.unidentified() || g.uniqueBirth || g.skip > 0 || g.outsideGroups
}

// needsHandle reports whether the file could not be found again once closed.
func (g *generation) needsHandle() bool {
	return g.deleted() || g.unnamed || g.unidentified() && !g.uniqueBirth && (g.status.Size == 0 || !g.inGroup)
}

func (s *Source) add(p position) *generation {
	s.lastID++
	g := &generation{id: s.lastID, position: p, changedAt: s.now, seenAt: s.now}
	s.generations = append(s.generations, g)
	s.addToLog(g)
	return g
}

// startSuccessor starts an unidentified generation in the file that old was in.
func (s *Source) startSuccessor(old *generation) *generation {
	g := s.add(position{matched: old.matched, logPath: old.logPath, real: old.real, inode: old.inode, birth: old.birth, newlyLive: old.real == old.logPath})
	g.group, g.unnamed, g.cursor = old.group, old.unnamed, old.cursor.AfterTruncation()
	return g
}

// remove drops g and its mark. The scan takes it out of the list when it is done.
func (s *Source) remove(g *generation) {
	s.handles.close(g)
	s.dropStream(g)
	s.removeFromLog(g)
	g.removed, g.located = true, false
	s.markDirty(g)
}
