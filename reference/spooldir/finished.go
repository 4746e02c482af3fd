package spooldir

// No file says that it is finished, so this is judged from three things: whether
// the kernel knows of a writer, whether the file ends where a record does, and how
// long it has been still. To judge too early costs no line, since a retired file
// is followed, and a producer that opens the name again makes a new file. But it
// would cut a record in two, so only a file that ends inside one has to wait long.

import (
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

const (
	// settleTime is the wait for a file that may be unfinished, but shows no sign of it.
	settleTime = 4 * time.Second
	// probeTime is how often a file is opened for what a listing would not show: that
	// its writer has gone, or that its NULs have turned into text.
	probeTime = 250 * time.Millisecond
	// blockBytes divides the size of any buffer that a producer is likely to flush.
	blockBytes = 512
)

// writersOf asks the kernel, or a simulated disk in its place.
func writersOf(file afero.File) identity.Writers {
	simulated, ok := file.(interface{ HasWriters() bool })
	switch {
	case !ok:
		return identity.WritersOf(file)
	case simulated.HasWriters():
		return identity.SomeWriters
	default:
		return identity.NoWriters
	}
}

// requiredStillTime is how long a file with no known writer must be still to count as
// finished. partial says that it ends, or may end, inside a record.
func (s *Source) requiredStillTime(f *openFile, writers identity.Writers, partial bool) time.Duration {
	unknown := writers == identity.WritersUnknown
	partial = partial || unknown && f.stamp.size == 0
	short, long := min(settleTime, s.options.MaxPause), s.options.MaxPause
	switch {
	case !partial && !f.resumed:
		return 0
	case f.handedOver:
		return short
	case partial && (f.resumed || unknown || f.stamp.size%blockBytes == 0):
		return long
	case f.resumed && f.stamp.size > turnBytes:
		// Each finish checks the whole file.
		return long
	default:
		return short
	}
}

// finished reports whether f is, and otherwise notes when to look at it again.
func (s *Source) finished(f *openFile, partial bool) bool {
	if f.final {
		return true
	}
	now, writers := s.options.Now(), writersOf(f.file)
	if now.Before(f.stillSince) {
		f.stillSince = now
	}
	still := now.Sub(f.stillSince)
	wait := max(s.options.MinAge, s.requiredStillTime(f, writers, partial)) - still
	why := "it may not be finished, and has not been still for long enough"
	switch {
	case writers == identity.SomeWriters:
		wait, why = probeTime, "a program has it open for writing"
		if still > defaultMaxPause && !f.warned {
			f.warned = true
			s.options.Logger.Warn("a spooled file is not retired, because "+why, "path", s.path(f.name))
		}
	case wait <= 0:
		f.final = true
		return true
	case f.stamp.padded:
		wait = min(wait, probeTime)
	}
	f.unfinished, f.until, f.cursor = why, now.Add(wait), f.cursor.ForgetNULs()
	if paused := writers != identity.SomeWriters; paused != f.paused {
		f.paused = paused
		s.store(f.entry)
	}
	return false
}

// Settling returns how long to wait before reading again, for a caller that is
// about to stop: by then the files that were merely too fresh count as finished.
// Those that show signs of being unfinished are not waited out.
func (s *Source) Settling() (wait time.Duration) {
	now, enough := s.options.Now(), max(s.options.MinAge, min(settleTime, s.options.MaxPause))
	for _, e := range s.entries {
		if e.unfinished != "" {
			wait = max(wait, enough-now.Sub(e.stillSince))
		}
	}
	return wait
}
