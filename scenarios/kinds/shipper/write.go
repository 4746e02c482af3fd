package script

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// writable finds the file at a path, or creates it.
func (r *run) writable(s *Step) (*file, string, error) {
	name := r.resolve(s.path, true)
	f := r.names[name]
	switch {
	case f != nil && s.reuse:
		return nil, "", misfitf("%s exists, so it cannot take another inode", s.path)
	case f != nil && f.compressed:
		return nil, "", misfitf("%s is compressed", s.path)
	case f != nil:
		return f, name, nil
	case r.script.Setup.Spool:
		return nil, "", misfitf("%s has not been spooled", s.path)
	}
	if err := r.makeRoom(name); err != nil {
		return nil, "", err
	}
	if err := r.createEmpty(name, s); err != nil {
		return nil, "", err
	}
	f, err := r.adopt(name, name)
	if err == nil {
		r.announce(f, name)
	}
	return f, name, err
}

func (r *run) write(s *Step) error { return r.writeAs(history.Wrote, s) }

func (r *run) writeAs(kind history.Kind, s *Step) error {
	f, name, err := r.writable(s)
	if err != nil {
		return err
	}
	if len(f.held.data) > 0 {
		return misfitf("a write to %s is not finished", s.path)
	}
	if f.place == history.Spool {
		return r.writeSpooled(f, s)
	}
	if f.held, err = r.compose(f, s); err != nil {
		return err
	}
	if s.reserve {
		return r.reserve(f, name)
	}
	return r.release(kind, f, name, s)
}

// reserve shows the size of a write before its bytes, as a network filesystem can.
func (r *run) reserve(f *file, name string) error {
	w, err := r.world.Files().OpenFile(r.abs(name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	f.reserved = true
	if err := errors.Join(w.Truncate(f.size+int64(len(f.held.data))), w.Close()); err != nil {
		return err
	}
	return r.changed(f, "")
}

func (r *run) finish(s *Step) error {
	f, name, err := r.existing(s.path, true)
	if err != nil {
		return err
	}
	if len(f.held.data) == 0 {
		return misfitf("no write to %s was cut short with first=", s.path)
	}
	if f.place == history.Spool && f.writer == nil {
		return misfitf("%s is not open; create comes first", s.path)
	}
	return r.release(history.Wrote, f, name, s)
}

// release writes the bytes that a file holds back, or the first of them.
func (r *run) release(kind history.Kind, f *file, name string, s *Step) error {
	n := len(f.held.data)
	if s.first != 0 {
		if n = s.first; n < 0 {
			n += len(f.held.data)
		}
		// Lines of a corpus have any length, and something must be left to finish.
		n = max(0, min(n, len(f.held.data)-1))
	}
	data, records := f.held.take(n)
	if len(data) > 0 {
		e := history.Event{
			Kind: kind, File: f.id, Name: s.path, Offset: uint64(f.size) + uint64(s.hole),
			Data: data, Framed: r.framed, Records: records,
		}
		if len(f.held.records) > 0 {
			e.Text = string(f.held.records[0])
		}
		r.Recorder.Record(e)
		if f.place == history.Spool {
			return r.putSpooled(f, data, s.hole)
		}
		if err := r.put(f, name, data, s.hole); err != nil {
			return err
		}
	}
	if f.place == history.Spool {
		return nil
	}
	return r.changed(f, "")
}

// put appends to a file. A hole is what a writer without O_APPEND leaves when its
// file is truncated under it.
func (r *run) put(f *file, name string, data []byte, hole int) error {
	// Copies are not counted when the scenario is read, so here is the last guard.
	if r.bytes += len(data) + hole; r.bytes > maxBytes+maxBytes/8 {
		return &Error{File: r.script.File, Line: r.script.Steps[len(r.outcome.Steps)-1].Line, Err: errTooMuchData}
	}
	flags, appends := os.O_WRONLY, hole == 0 && !f.reserved
	if f.reserved = f.reserved && len(f.held.data) > 0; appends {
		flags |= os.O_APPEND
	}
	w, err := r.world.Files().OpenFile(r.abs(name), flags, 0)
	if err != nil {
		return err
	}
	if appends {
		_, err = w.Write(data)
	} else {
		_, err = w.WriteAt(data, f.size+int64(hole))
	}
	f.size += int64(hole + len(data))
	return errors.Join(err, w.Close())
}

func (r *run) writeCRI(s *Step) error {
	if !r.script.Setup.CRI {
		return misfit("the scenario lacks the line: framing cri")
	}
	f, name, err := r.writable(s)
	if err != nil {
		return err
	}
	f.fragmentsFrom = s.path
	r.appendCRI(&f.held, s.path, s.to, s.word, []byte(s.text))
	return r.release(history.Wrote, f, name, s)
}

// abandon tells the history which messages a file that is moved or removed leaves
// unfinished. One that is removed under its own name was its container's last, so
// the next file there starts afresh.
func (r *run) abandon(f *file, name string) {
	var messages [][]byte
	for _, stream := range [...]string{"stdout", "stderr"} {
		key := [2]string{f.fragmentsFrom, stream}
		if message, ok := r.partials[key]; ok {
			messages = append(messages, slices.Clip(message))
		}
		if f.place == history.Gone && !f.copied && name == r.resolve(f.fragmentsFrom, true) {
			delete(r.partials, key)
		}
	}
	if messages != nil {
		r.Recorder.Record(history.Event{Kind: history.Unfinished, File: f.id, Name: name, Records: messages})
	}
}

func (r *run) flood(s *Step) error {
	if r.flooding = nil; s.count == 0 {
		return nil
	}
	if err := r.write(s); err != nil {
		return err
	}
	r.flooding = s
	return nil
}

// probe writes the fresh record that shows the subject alive: to the newest
// watched file, since a subject that takes names knows no other.
func (r *run) probe() error {
	// It stays under any limit on lines, which is for the scenario's own to test.
	const usual = 32
	s := &Step{count: 1, options: options{size: min(usual, cmp.Or(r.script.Setup.MaxLine, usual+1)-1)}}
	if r.script.Setup.Spool {
		s.path = fmt.Sprintf("probe-%d.log", len(r.files))
		return r.spoolAs(history.Probed, s)
	}
	for _, f := range slices.Backward(r.files) {
		if f.place == history.Watched && !f.compressed && len(f.held.data) == 0 {
			s.path = r.locate(f)
			return r.writeAs(history.Probed, s)
		}
	}
	var m misfit
	for _, s.path = range slices.Concat(r.script.WatchedPaths(), []string{r.script.freshPath()}) {
		if err := r.writeAs(history.Probed, s); !errors.As(err, &m) {
			return err
		}
	}
	return nil
}
