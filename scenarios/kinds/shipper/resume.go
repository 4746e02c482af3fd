package shipper

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// An account is the part of a workload that it takes to write to its files again. Names are
// bytes, since they need not be UTF-8.
type account struct {
	Files   []fileAccount `json:"files"`
	Links   [][2][]byte   `json:"links,omitempty"`
	Dirs    [][]byte      `json:"dirs,omitempty"`
	Serial  int           `json:"serial"`
	MaxLine int           `json:"max_line,omitzero"`
	// DeniedDirs deny some access, and Denying says that the history has a fault for a mode.
	DeniedDirs [][]byte `json:"denied_dirs,omitempty"`
	Denying    bool     `json:"denying,omitzero"`
}

// A fileAccount is that of the file whose id is one more than its index.
type fileAccount struct {
	Names    [][]byte      `json:"names,omitempty"`
	Place    history.Place `json:"place,omitzero"`
	Home     []byte        `json:"home,omitempty"`
	Size     int64         `json:"size,omitzero"`
	Identity uint64        `json:"identity"`

	Held        []byte   `json:"held,omitempty"`
	HeldRecords [][]byte `json:"held_records,omitempty"`
	HeldEnds    []int    `json:"held_ends,omitempty"`
	Plain       []byte   `json:"plain,omitempty"`
	Compressed  bool     `json:"compressed,omitzero"`
	Rejected    bool     `json:"rejected,omitzero"`

	OpenedAs []byte    `json:"opened_as,omitempty"`
	NoAppend bool      `json:"no_append,omitzero"`
	Gap      int64     `json:"gap,omitzero"`
	Denied   bool      `json:"denied,omitzero"`
	LeftOut  []span    `json:"left_out,omitempty"`
	Room     int64     `json:"room,omitzero"`
	Dated    time.Time `json:"dated,omitzero"`
}

// resumable reports whether a fresh record could follow what is written so far. It cannot where
// only the script's later steps know how a record goes on.
func (w *workload) resumable() bool {
	if w.restored {
		return true
	}
	// A step counts from its announcement, which comes before it writes.
	writesMore := slices.ContainsFunc(w.Script.Steps[max(w.Current(), 0):], func(s script.Step) bool { return s.Verb.Writes != nil })
	if !w.everUp || len(w.partials) > 0 || writesMore && w.Script.Uses(yieldsOption) {
		return false
	}
	return !slices.ContainsFunc(w.files, func(f *file) bool {
		return len(f.begun)+len(f.held.begun)+f.held.stream > 0 || f.reserved || f.writer != nil && w.Script.Setup.Spool
	})
}

func (w *workload) Account() play.Account {
	if !w.resumable() {
		return nil
	}
	a := account{Dirs: asBytes(slices.Sorted(maps.Keys(w.dirs))), Serial: w.serial, MaxLine: w.Setup.MaxLine}
	a.DeniedDirs, a.Denying = asBytes(slices.Sorted(maps.Keys(w.dirModes))), w.denying
	for _, l := range w.links {
		a.Links = append(a.Links, [2][]byte{[]byte(l.name), []byte(l.target)})
	}
	for _, f := range w.files {
		a.Files = append(a.Files, fileAccount{
			Names: asBytes(f.names), Place: f.place, Home: []byte(f.home), Size: f.size, Identity: f.identity,
			Held: f.held.data, HeldRecords: f.held.records, HeldEnds: f.held.ends, Plain: f.plain, Compressed: f.compressed, Rejected: f.rejected,
			OpenedAs: []byte(f.openedAs), NoAppend: f.noAppend, Gap: f.gap, Denied: f.denied, LeftOut: f.leftOut, Room: f.room, Dated: f.dated,
		})
	}
	text, _ := json.Marshal(a) // It holds only bytes and numbers.
	return text
}

func asBytes(names []string) (all [][]byte) {
	for _, name := range names {
		all = append(all, []byte(name))
	}
	return all
}

func (w *workload) Restore(from play.Account) error {
	var a account
	if err := json.Unmarshal(from, &a); err != nil {
		return fmt.Errorf("reading the account of its files: %w", err)
	}
	w.restored, w.everUp, w.serial, w.Setup.MaxLine = true, true, a.Serial, a.MaxLine
	local := true
	name := func(stored []byte) string {
		local = local && filepath.IsLocal(string(stored))
		return string(stored)
	}
	for _, l := range a.Links {
		w.links = append(w.links, symlink{name(l[0]), name(l[1])})
	}
	for _, dir := range a.Dirs {
		w.dirs[name(dir)] = true
	}
	for _, dir := range a.DeniedDirs {
		enter(&w.dirModes, name(dir), 0)
	}
	w.denying = a.Denying
	for i, stored := range a.Files {
		f := &file{
			id: history.FileID(i + 1), place: stored.Place, home: string(stored.Home), size: stored.Size, identity: stored.Identity, style: w.nextStyle(),
			held:  payload{data: stored.Held, records: stored.HeldRecords, ends: stored.HeldEnds},
			plain: stored.Plain, compressed: stored.Compressed, rejected: stored.Rejected,
			holding: holding{noAppend: stored.NoAppend, gap: stored.Gap},
			denied:  stored.Denied, leftOut: stored.LeftOut, room: stored.Room, dated: stored.Dated,
		}
		if len(stored.OpenedAs) > 0 {
			f.openedAs = name(stored.OpenedAs)
			enter(&w.opened, f.openedAs, f)
		}
		if !f.canBeReadBack() {
			return errors.New("the account of its files has one of an impossible size")
		}
		for _, known := range stored.Names {
			f.names, f.spooledAs, w.names[name(known)] = append(f.names, name(known)), name(known), f
		}
		if w.files = append(w.files, f); len(f.held.records) != len(f.held.ends) {
			return errors.New("the account of its files has a write that cannot be finished")
		}
	}
	if !local {
		return errors.New("the account of its files names one outside the log directory")
	}
	return nil
}

// Resume gives the subject two lives, since the first may leave a state that the second cannot
// use. The writers do not wait for it: each life finds a line that was written while it was down.
func (w *workload) Resume() error {
	finishLogs := func() error { return w.finishAll(false) }
	finishArchives := func() error { return w.finishAll(true) }
	for _, step := range []func() error{
		w.heal, w.resumeWriters, finishLogs, w.probe, w.Start, w.catchUp, finishArchives, w.probe, w.catchUp, w.rest, w.Stop,
		w.probe, w.Start, w.catchUp, w.untilKept, w.noteLeftovers,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	w.World.Finish()
	return w.noteUnkept()
}

// finishAll writes what is held back from the archives, or from the other files.
func (w *workload) finishAll(archives bool) (err error) {
	for _, f := range w.files {
		if err != nil || len(f.held.data) == 0 || len(f.names) == 0 || f.compressed != archives {
			continue
		}
		if s := (&script.Step{Path: f.names[0]}); archives {
			err = w.compress(f, s.Path, s)
		} else {
			err = w.release(history.Wrote, f, s.Path, s)
		}
	}
	return err
}

// rest keeps the stop from racing with the subject's work on its last delivery, so that a
// recovery goes the same way each time.
func (w *workload) rest() error { return w.pass(100 * time.Millisecond) }

// catchUp waits for all that is owed, but only for a scan if the subject promises none of the
// rest. A search cannot afford its patience for every loss that could not fail the subject.
func (w *workload) catchUp() error {
	settling := history.Event{Kind: history.Settling}
	w.Recorder.Record(settling)
	if err := w.until(w.World.Pace().Scan, func() bool { return w.Recorder.Outstanding() == 0 }); err != nil {
		return err
	}
	if w.Recorder.AwaitsPromised() {
		return w.waitFor(settling)
	}
	w.Note(history.Waited)
	return nil
}
