package taildir

import (
	"errors"
	"io"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/identity"
	"github.com/shipwreck/shipwreck/reference/internal/lines"
)

const (
	// maxStreams bounds the gzip files that are read side by side. Each holds a
	// decompressor, which could not be dropped without starting again.
	maxStreams = 4
	// stride is how much is inflated in a turn that ships nothing.
	stride = 1 << 20
	// smallArchive is the size up to which inflating again costs next to nothing.
	smallArchive = 64 << 10
)

// wantsSurvey reports whether g is a gzip file with a part that is not yet known
// to be whole. A survey cannot pick up where a half-written file ended, so a
// growing one has to double or pause first, which keeps the total time linear.
func (s *Source) wantsSurvey(g *generation) bool {
	size := g.status.Size
	if g.survey != nil || !g.gzip || size <= g.packed.End || size == g.surveyed.End {
		return g.survey != nil
	}
	return size <= smallArchive || size >= 2*g.surveyed.End || g.deleted() || s.waited(g.changedAt, patience)
}

func (s *Source) surveyStep(g *generation) (outcome, error) {
	if err := s.reopen(g); err != nil {
		return finished, err
	}
	if g.survey == nil {
		start, err := s.take(g.file, g.status.Size)
		if err != nil {
			return finished, err
		}
		s.dropStream(g)
		s.streams++
		g.survey = newSurvey(g.file, start.End)
		g.survey.start = start
	}
	v := g.survey
	v.packed.file = g.file
	verdict := v.step(stride)
	if verdict == nil {
		return unfinished, nil
	} else if v.packed.failure != nil {
		return finished, verdict
	}
	packed, err := s.take(g.file, v.packedEnd)
	if err == nil {
		err = s.confirm(g.file, g.packed)
	}
	if err == nil {
		err = s.secure(g.file, v.start)
	}
	if err != nil {
		return finished, err
	}
	if g.surveyed = v.start; errors.Is(verdict, errDamaged) {
		s.options.Logger.Warn("cannot ship the rest of a gzip file", "path", g.real, "offset", v.packedEnd, "error", verdict)
		// Padding after the last member holds no lines, but a damaged member does.
		if v.inside {
			s.fail("reading", g.real, verdict)
		}
	}
	if packed.End > g.packed.End {
		g.packed, g.print, g.due, g.vetted = packed, v.print, true, false
		if g.skip >= g.print.End {
			g.cursor, g.skip = lines.Cursor{Offset: g.print.End}, 0
		}
		s.touch(g)
		s.scan.again = true
	}
	return finished, nil
}

// surveyWhole surveys a gzip file at one go. It fails unless the whole members
// hold at least the given number of bytes, and none is still being written.
func (s *Source) surveyWhole(file afero.File, size, least int64) (content, packed identity.Fingerprint, err error) {
	v := newSurvey(file, size)
	for err == nil {
		err = v.step(stride)
	}
	if v.print.End < least && errors.Is(err, io.EOF) {
		err = errChanged
	}
	if v.print.End < least || !errors.Is(err, io.EOF) && !errors.Is(err, errDamaged) {
		return content, packed, err
	}
	packed, err = s.take(file, v.packedEnd)
	return v.print, packed, err
}

// inflateTo brings g's inflater towards the cursor, and reports when it is there.
func (s *Source) inflateTo(g *generation) (ready bool, err error) {
	if g.inflater == nil {
		s.streams++
		g.inflater = &inflater{packed: section{end: g.packed.End}}
	}
	z := g.inflater
	z.packed.file = g.file
	if g.cursor.Offset-z.reached() <= stride {
		return true, nil
	}
	if _, err := z.Seek(z.reached()+stride, io.SeekStart); err != nil {
		return false, err
	}
	return false, z.catchUp()
}

func (s *Source) dropStream(g *generation) {
	if g.survey != nil || g.inflater != nil {
		g.survey, g.inflater = nil, nil
		s.streams--
	}
}
