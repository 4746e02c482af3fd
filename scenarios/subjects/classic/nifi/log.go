package nifi

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/afero"
)

// A checkpoint is a header, the highest transaction id, the flow files, and the
// swap locations after their count.
const (
	checkpointKind = "checkpoint"
	checkpointName = "checkpoint"
	partialName    = "checkpoint.partial"
	journalsDir    = "journals"
	journalSuffix  = ".journal"
)

// A state is the flow files that are not swapped out, and where the others are.
type state struct {
	files     map[uint64]flowFile
	locations map[string]bool
}

func (s state) apply(records []record) {
	for _, r := range records {
		switch r.action {
		case create, update:
			s.files[r.id] = r.flowFile
		case remove:
			delete(s.files, r.id)
		case swapOut:
			delete(s.files, r.id)
			s.locations[r.location] = true
		case swapIn:
			s.files[r.id] = r.flowFile
			delete(s.locations, r.location)
		}
	}
}

func (s state) sorted() []flowFile {
	return slices.SortedFunc(maps.Values(s.files), inQueueOrder)
}

// A writeAheadLog is a checkpoint and the journals that follow it.
type writeAheadLog struct {
	fs  afero.Fs
	dir string
	state
	journal *journal
	nextID  uint64
}

func (l *writeAheadLog) path(name string) string { return path.Join(l.dir, name) }

func (l *writeAheadLog) journalPath(firstID uint64) string {
	return path.Join(l.dir, journalsDir, strconv.FormatUint(firstID, 10)+journalSuffix)
}

func (l *writeAheadLog) exists(path string) bool {
	_, err := l.fs.Stat(path)
	return err == nil
}

// restore recovers the log, and returns the swap locations that it knows.
func (l *writeAheadLog) restore() (known map[string]bool, err error) {
	l.state = state{map[uint64]flowFile{}, map[string]bool{}}
	empty, err := l.loadCheckpoint()
	if err != nil {
		return nil, fmt.Errorf("loading the checkpoint: %w", err)
	}
	// The journals change a copy of the locations. The log's own stay as the
	// checkpoint had them, and every checkpoint but the next is made from those.
	replayed := state{l.files, maps.Clone(l.locations)}
	if empty {
		// An empty checkpoint gives a state that is no part of the log.
		replayed.files = map[uint64]flowFile{}
	}
	journals, err := l.journals()
	if err != nil {
		return nil, err
	}
	checkpointed := l.nextID
	for _, firstID := range journals {
		if firstID+1 < checkpointed {
			continue
		}
		data, err := afero.ReadFile(l.fs, l.journalPath(firstID))
		if err == nil {
			err = replay(data, func(id uint64, records []record) {
				replayed.apply(records)
				l.nextID = max(l.nextID, id+1)
			})
		}
		if err != nil {
			return nil, fmt.Errorf("replaying %s: %w", l.journalPath(firstID), err)
		}
	}
	known = maps.Clone(l.locations)
	maps.Copy(known, replayed.locations)
	return known, l.checkpoint(replayed.locations)
}

func (l *writeAheadLog) loadCheckpoint() (empty bool, err error) {
	whole, partial := l.path(checkpointName), l.path(partialName)
	switch hasWhole, hasPartial := l.exists(whole), l.exists(partial); {
	case hasWhole && hasPartial:
		err = l.fs.Remove(partial)
	case hasPartial:
		err = l.fs.Rename(partial, whole)
	case !hasWhole:
		return false, nil
	}
	if err != nil {
		return false, err
	}
	data, err := afero.ReadFile(l.fs, whole)
	if err != nil || len(data) == 0 {
		return true, err
	}
	d := &decoder{rest: data}
	d.header(checkpointKind)
	l.nextID = d.number(8) + 1
	for _, f := range d.flowFiles() {
		l.files[f.id] = f
	}
	for left := d.number(4); left > 0 && d.err == nil; left-- {
		l.locations[d.text()] = true
	}
	return false, d.err
}

// journals lists the first transaction id of each, in order.
func (l *writeAheadLog) journals() (firstIDs []uint64, err error) {
	entries, err := afero.ReadDir(l.fs, l.path(journalsDir))
	for _, entry := range entries {
		if id, err := strconv.ParseUint(strings.TrimSuffix(entry.Name(), journalSuffix), 10, 64); err == nil {
			firstIDs = append(firstIDs, id)
		}
	}
	slices.Sort(firstIDs)
	return firstIDs, err
}

func (l *writeAheadLog) commit(records []record, sync bool) error {
	l.nextID++
	if err := l.journal.write(l.nextID-1, records); err != nil {
		return err
	}
	if sync {
		l.journal.sync()
	}
	l.apply(records)
	return nil
}

// checkpoint begins a new journal, saves the state, and deletes the old journals.
func (l *writeAheadLog) checkpoint(locations map[string]bool) error {
	old, err := l.journals()
	if err != nil {
		return err
	}
	data := appendFlowFiles(binary.BigEndian.AppendUint64(header(checkpointKind), l.nextID-1), l.sorted())
	data = binary.BigEndian.AppendUint32(data, uint32(len(locations)))
	for _, location := range slices.Sorted(maps.Keys(locations)) {
		data = appendText(data, location)
	}
	if err := l.beginJournal(); err != nil {
		return fmt.Errorf("beginning a journal: %w", err)
	}
	if err := l.replaceCheckpoint(data); err != nil {
		return fmt.Errorf("writing the checkpoint: %w", err)
	}
	for _, firstID := range old {
		_ = l.fs.Remove(l.journalPath(firstID)) // The next checkpoint tries again.
	}
	return nil
}

func (l *writeAheadLog) beginJournal() error {
	for l.exists(l.journalPath(l.nextID)) {
		l.nextID++
	}
	file, err := l.fs.Create(l.journalPath(l.nextID))
	if err != nil {
		return err
	}
	l.journal = &journal{file: file}
	_, l.journal.poison = file.Write(header(journalKind))
	return l.journal.poison
}

func (l *writeAheadLog) replaceCheckpoint(data []byte) error {
	if err := writeFile(l.fs, l.path(partialName), data, true); err != nil {
		return err
	}
	if err := l.fs.Remove(l.path(checkpointName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return l.fs.Rename(l.path(partialName), l.path(checkpointName))
}

func writeFile(files afero.Fs, path string, data []byte, sync bool) error {
	file, err := files.Create(path)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil && sync {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
