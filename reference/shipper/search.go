package shipper

// When the first record of the backlog fails on its own, either it is bad or the
// receiver would fail anything, and no status tells which: a wrong format draws 400,
// and one line can draw 500. So later records are sent ahead of it, one at a time, as
// probes. The record is set aside only if it still fails after the receiver has taken
// probes. They follow a failure at once and the wait comes after them, so a receiver
// that recovers almost always gets the first record first.
//
// The file "probes" lets a restart go on from there. It is a version byte (1), the
// stream as a counted string, the fields of progress in order as uvarints, with a count
// before the list, and a little-endian CRC-32C of all that.

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/internal/varint"
)

const (
	probesFile    = "probes"
	probesVersion = 1

	// nearProbes is how many neighbours are probed in turn before the search leaps.
	// That many bad records in a row leave the good ones in order.
	nearProbes = 32
	// A neighbour that meets a cut connection or an outage is probed again, or the next would pass
	// a good record. After mostMishaps it may itself be the cause.
	mostMishaps = 7
	// A burst ends after longestBurst. The next must wait burstRest times as long as it
	// took, or a receiver that recovers from timeouts would often meet a probe first.
	longestBurst = 10 * time.Second
	burstRest    = 10
	// For a streak after a record was set aside, the next is probed for without waiting.
	// That spares it none of the evidence.
	streak = time.Minute
)

// thresholds is what it takes to set a record aside, and how hard that is sought.
var thresholds = map[Cause]struct {
	// probeAfter failures start the search. The record goes after failures in all, of which
	// strikes came after a rest, if the receiver has taken so many probes meanwhile.
	probeAfter, failures, strikes int
	witnesses                     uint64
	// bursts has the probes in the first rounds of a search, and later those in any other.
	bursts []int
	later  int
}{
	Refused: {probeAfter: 4, failures: 8, strikes: 8, witnesses: 1, bursts: []int{4, 16, 64, 256}, later: 16},
	// An overloaded receiver fails at random, and must not get a good record blamed.
	Unexplained: {probeAfter: 7, failures: 14, strikes: 4, witnesses: 3, bursts: []int{4, 16, 64}, later: 4},
}

// An action is what follows a failure.
type action int

const (
	retryLater action = iota
	retryNow
	setAside
)

// progress is the part of a search that outlives the process.
type progress struct {
	// overtaken is the highest probe that the receiver took or is being sent. The
	// records below it are late, and probesTaken counts the probes taken against them.
	overtaken, probesTaken uint64
	// near is the next neighbour of the record first to probe.
	first, near uint64
	// taken lists the probes that are not to be delivered again, in order.
	taken []uint64
}

type search struct {
	progress
	receiverHistory
	stored []byte

	// failures counts those of the first record on its own, and cause is that of the last.
	failures int
	cause    Cause
	// alike counts the failures in a row with that cause.
	alike int
	// strikes counts those that came after a rest, and probesSent the probes sent against this
	// record, each of which may have failed by chance.
	strikes, probesSent int
	// recentProbes counts the probes taken since anything else was. extraProbe is true once
	// more have been sought than are needed.
	recentProbes uint64
	extraProbe   bool
	// transient is true if whole deliveries have failed like this and then passed.
	transient bool
	// undecided is true while a few more attempts could set the record aside.
	undecided bool
	lastAside time.Time

	// rounds counts the bursts since a probe was taken. left is the probes that remain
	// of this one, and steps the neighbours probed since the search last ran out.
	rounds, left, steps int
	began, ended        time.Time
	// far is the last record that the search leapt to, and before is what overtaken
	// goes back to if the probe under way fails.
	far, before uint64
	// mishaps counts the times in a row that a neighbour failed otherwise than the first record does.
	mishaps int
	// missedEnd is the end of the neighbours that failed as probes before any was taken.
	missedEnd uint64

	// failedEnd is the end of the furthest delivery that has failed, and passedEnd what
	// that was when one last passed. So the records before passedEnd failed before the
	// receiver took others, which is all that can be known of the backlog's last.
	failedEnd, passedEnd uint64
}

// noteFailure and notePass hear of every delivery but the probes.
func (h *search) noteFailure(a attempt, cause Cause, now time.Time) {
	h.fail(now)
	if h.alike++; cause != h.cause {
		h.alike = 1
	}
	if h.cause, h.undecided = cause, false; cause != Unavailable {
		h.failedEnd = max(h.failedEnd, a.end)
	}
}

func (h *search) notePass(a attempt, now time.Time) {
	transients := h.failures
	if a.late && a.start < h.missedEnd {
		// It has failed as a probe.
		transients = max(transients, 1)
	}
	if h.pass(now, transients); transients > 0 {
		// It failed and then passed, so this receiver's failures prove nothing.
		h.probesTaken, h.failedEnd = 0, 0
	}
	h.longest = 0
	// This may have used up a quota, so the probes before it say nothing of what follows.
	h.recentProbes, h.extraProbe, h.strikes, h.probesSent = 0, false, 0, 0
	h.failures, h.alike, h.rounds, h.steps, h.far = 0, 0, 0, 0, 0
	h.passedEnd, h.undecided = h.failedEnd, false
}

// decide follows a failure of the backlog's first record on its own.
func (h *search) decide(backlog span, now time.Time) action {
	need, suspected := thresholds[h.cause]
	if !suspected {
		return retryLater
	}
	if h.failures++; backlog.start >= h.overtaken {
		h.probesTaken, h.recentProbes, h.extraProbe, h.longest = 0, 0, false, 0
	}
	if h.first != backlog.start {
		h.first, h.near = backlog.start, 0
	}
	h.near = h.candidate(h.near)
	probesPassed, exhausted := h.recentProbes >= need.witnesses, h.near >= backlog.end
	othersPass := probesPassed ||
		exhausted && (h.probesTaken >= need.witnesses || backlog.end <= h.passedEnd && backlog.count() <= nearProbes)
	rested := h.rested(now, probesPassed)
	if othersPass && rested {
		h.strikes++
	}
	if h.cause == Refused {
		// A refusal is quick, so more of them cost little.
		need.strikes += strikesPerTransient * min(h.probesSent, mostTransients)
	}
	inStreak := !h.lastAside.IsZero() && now.Sub(h.lastAside).Abs() < streak
	if inStreak && h.cause == Refused {
		need.probeAfter = 1
	}
	switch {
	case othersPass && h.failures >= need.failures && h.strikes >= need.strikes+strikesPerTransient*h.transientFailures:
		return setAside
	case othersPass && rested:
		return retryNow
	case probesPassed && !h.extraProbe && !exhausted:
		// If another is taken at once, the receiver needs no rest.
		h.extraProbe = true
	case othersPass:
		h.undecided = true
		return retryLater
	case h.failures < need.probeAfter && !inStreak:
		h.undecided = h.candidate(0) < backlog.end
		return retryLater
	case h.failures < need.probeAfter:
		return retryNow
	}
	return h.beginBurst(backlog, now)
}

func (h *search) beginBurst(backlog span, now time.Time) action {
	if h.near >= backlog.end {
		// The receiver may have been mended since those records were probed.
		h.near, h.steps, h.far = h.candidate(0), 0, 0
	}
	pace := thresholds[h.cause]
	resting := h.rounds >= len(pace.bursts) && now.Sub(h.ended).Abs() < burstRest*h.ended.Sub(h.began)
	if h.near >= backlog.end || resting {
		return retryLater
	}
	if h.left = pace.later; h.rounds < len(pace.bursts) {
		h.left = pace.bursts[h.rounds]
	}
	h.rounds, h.began = h.rounds+1, now
	if (h.transient || h.transientFailures > 0 || h.recentProbes > 0) && h.rounds > len(pace.bursts) && bits.OnesCount(uint(h.rounds))%2 == 0 {
		// Under a rate limit a bad record would use up every turn. So the probes go first
		// after half of the waits, in a pattern that no period keeps step with.
		h.began = time.Time{}
		return retryLater
	}
	return retryNow
}

// candidate returns the first record from a number on that can be a probe. None below
// overtaken can, so that the late records too reach the receiver in order.
func (h *search) candidate(from uint64) uint64 {
	from = max(from, h.first+1, h.overtaken)
	if slices.Contains(h.taken, from) {
		from++
	}
	return from
}

// nextProbe must be followed by probed.
func (h *search) nextProbe(backlog span) (sequence uint64) {
	// A probe that fails unexplained may have been stored. After a leap, a receiver
	// that keeps only the highest number would then drop all that was leapt over.
	leap := min(2*max(h.far, h.near)-h.first, backlog.end-1)
	if leap == backlog.end-1 && leap-1 > max(h.far, h.near) {
		// This leaves the last for an extra probe.
		leap--
	}
	if sequence = h.near; h.cause == Refused && h.steps >= nearProbes && leap > max(h.far, h.near) {
		sequence, h.far = leap, leap
	}
	h.before, h.overtaken = h.overtaken, sequence
	return sequence
}

func (h *search) probed(backlog span, now time.Time, taken bool, cause Cause) action {
	// Failures of another sort may have started the search, and two cut connections are no pattern.
	usual := cause == h.cause && h.alike >= thresholds[cause].probeAfter
	if h.mishaps++; taken || usual || cause == Refused || h.mishaps > mostMishaps {
		h.mishaps = 0
	}
	if h.overtaken == h.near && h.mishaps == 0 {
		h.near, h.steps = h.near+1, h.steps+1
		if !taken && h.before <= h.first {
			h.missedEnd = h.near
		}
	}
	if h.probesSent++; h.began.IsZero() {
		h.began = now
	}
	if h.left--; taken {
		h.pass(now, 0)
		h.recentProbes, h.strikes = h.recentProbes+1, 0
		h.taken, h.probesTaken = append(h.taken, h.overtaken), h.probesTaken+1
		h.left, h.rounds = 0, 0
		return retryNow
	}
	h.overtaken, h.ended = h.before, now
	if h.left > 0 && cause != Unavailable && h.near < backlog.end && now.Sub(h.began).Abs() < longestBurst {
		return retryNow
	}
	h.left, h.undecided = 0, h.rounds < len(thresholds[h.cause].bursts) && cause != Unavailable
	return retryLater
}

// noteAside keeps what the search has learnt, since the next record may be bad too.
func (h *search) noteAside(now time.Time) {
	h.first, h.failures, h.rounds, h.lastAside = h.first+1, 0, 0, now
	h.strikes, h.probesSent, h.undecided = 0, 0, false
	h.setAside(now)
}

// inOrder returns how many records from a number on can go in one delivery, and whether
// they are late. It is zero for a probe that the receiver has taken.
func (h *search) inOrder(from uint64, most int) (count int, late bool) {
	if i, _ := slices.BinarySearch(h.taken, from); i < len(h.taken) {
		most = min(most, int(h.taken[i]-from))
	}
	if late = from < h.overtaken; late {
		most = min(most, int(h.overtaken-from))
	}
	return most, late
}

func (h *search) undelivered(backlog span) uint64 {
	passed, _ := slices.BinarySearch(h.taken, backlog.start)
	return uint64(backlog.count() - len(h.taken[passed:]))
}

// needsRecords reports whether a few large records fill the buffer, and leave the search
// nothing to probe with.
func (h *search) needsRecords(backlog span) bool {
	return h.failures > 0 && h.cause != Unavailable && h.near >= backlog.end && backlog.count() <= nearProbes
}

// save writes the progress, unless that is stored already or no probe was ever sent.
func (h *search) save(s *store) error {
	if h.stored == nil && h.overtaken == 0 {
		return nil
	}
	h.taken = slices.DeleteFunc(h.taken, func(sequence uint64) bool { return sequence < s.acked.sequence })
	data := varint.Writer{probesVersion}
	data.Text(s.stream)
	for _, field := range append([]uint64{h.overtaken, h.probesTaken, h.first, h.near, uint64(len(h.taken))}, h.taken...) {
		data.Uint(field)
	}
	if bytes.Equal(data, h.stored) {
		return nil
	}
	h.stored = []byte{}
	err := durable.WriteFile(s.fs, filepath.Join(s.dir, probesFile), varint.Seal(data))
	if err != nil {
		return fmt.Errorf("store which records were sent ahead: %w", err)
	}
	h.stored = data
	return nil
}

func (h *search) load(s *store) error {
	path := filepath.Join(s.dir, probesFile)
	data, err := afero.ReadFile(s.fs, path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read which records were sent ahead: %w", err)
	}
	data, sound := varint.Unseal(data)
	if !sound {
		s.logger.Warn("a state file is damaged, so the few records that were sent ahead of a failing one may be repeated", "path", path)
		return nil
	}
	if data[0] != probesVersion {
		return fmt.Errorf("%s has version %d, but this release reads only version %d", path, data[0], probesVersion)
	}
	fields := varint.NewReader(data[1:])
	stream := fields.Text()
	p := progress{overtaken: fields.Uint(), probesTaken: fields.Uint(), first: fields.Uint(), near: fields.Uint()}
	for range fields.Count() {
		p.taken = append(p.taken, fields.Uint())
	}
	if err := fields.Finish(); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	// A log that has been replaced, or cut back, gives these numbers to other records.
	if s.hasStream(stream) && p.overtaken < s.head.sequence {
		h.progress = p
	}
	h.stored = data
	return nil
}
