package wal

// The head is an empty file whose name says where the log starts:
//
//	head-BASE-CHECK
//
// It tells a lost first segment from a trimmed one. It is renamed, and the
// directory synced, before any segment below BASE is removed, so the segments from
// BASE on must all be there, and any below it mean nothing. CHECK is as in the
// marker. A log without a head starts at its first segment.

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
)

const headPrefix = "head-"

func headName(base uint64) string {
	return checkedName(strconv.AppendUint(append(make([]byte, 0, 40), headPrefix...), base, 10))
}

func parseHeadName(name string) (base uint64, ok bool) {
	if !strings.HasPrefix(name, headPrefix) {
		return 0, false
	}
	_, ok = durable.CutNumbers(name[len(headPrefix):], &base)
	return base, ok && headName(base) == name
}

// createHead leaves the directory unsynced. A log must open on a full disk, so if
// the file cannot be made, that is left to a later Open.
func (l *Log) createHead() {
	if l.head != nil {
		return
	}
	base := l.segments[0].base
	path := filepath.Join(l.dir, headName(base))
	if afero.WriteFile(l.fs, path, nil, 0o640) != nil {
		// It may have been made all the same, and must then move with the trims.
		if _, err := l.fs.Stat(path); err != nil {
			return
		}
	}
	l.head = &base
}

// moveHead durably gives up the segments below the last one that starts at or
// before an offset. It needs the removal lock.
func (l *Log) moveHead(segments []*segmentInfo, before uint64) error {
	if l.head == nil || *l.head >= segments[1].base {
		return nil
	}
	base := segments[1].base
	for _, s := range segments[2:] {
		if s.base <= before {
			base = s.base
		}
	}
	if err := l.fs.Rename(filepath.Join(l.dir, headName(*l.head)), filepath.Join(l.dir, headName(base))); err != nil {
		return fmt.Errorf("mark the start of the log: %w", err)
	}
	l.head, l.removalPending = &base, true
	return l.syncRemoval()
}
