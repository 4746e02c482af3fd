package wal

// The file "synced" says how far the last sync reached:
//
//	 0  base   8 bytes  of the last segment
//	 8  next   8 bytes  the offset after its last synced record
//	16  size   8 bytes  how much of it was synced
//	24  seed   4 bytes  the segment's, so that no other log's file can pass
//	28  check  4 bytes  of bytes 0 to 27
//
// A frame cannot say that it was synced itself, since it is written first. Without
// some later word, damage to the last commit would look like a torn write. This file
// gives that word between each sync and its acknowledgement. It is stored through a
// shared mapping, which costs no system call and outlives a kill.
//
// It is never synced, so a power loss can leave it old, torn or absent. As with the
// marker, an old one only knows less, and one that fails its check knows nothing. For the
// same reason the log goes on without it wherever it cannot be made or mapped.

import (
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
)

const (
	syncedName = "synced"
	syncedSize = 32
)

// A syncRecord is what the file "synced" says. Its marker has no mtime.
type syncRecord struct {
	marker
	seed uint32
}

// readSyncedFile returns nil unless the file can be read and passes its check.
func readSyncedFile(fs afero.Fs, dir string) *syncRecord {
	data, err := afero.ReadFile(fs, filepath.Join(dir, syncedName))
	if err != nil || len(data) < syncedSize || !checksumHolds(data) {
		return nil
	}
	return &syncRecord{marker{base: order.Uint64(data), next: order.Uint64(data[8:]), size: int64(order.Uint64(data[16:]))}, order.Uint32(data[24:])}
}

// A syncedFile is the mapped file. It is made at the first sync, so that a log which is
// only read stays as it is.
type syncedFile struct {
	mapping []byte
	// tried is the segment for which the mapping was last attempted.
	tried *segment
}

// note records that all of the tail has been synced.
func (w *syncedFile) note(fs afero.Fs, dir string, tail *segment) {
	if w.mapping == nil && w.tried != tail && durable.OSFile(tail.file) != nil {
		w.tried, w.mapping = tail, mapSyncedFile(fs, dir)
	}
	if w.mapping == nil {
		return
	}
	// A store faults if the disk is full or failing, or the file has been emptied.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			w.release()
		}
	}()
	order.PutUint64(w.mapping, tail.base)
	order.PutUint64(w.mapping[8:], tail.offset)
	order.PutUint64(w.mapping[16:], uint64(tail.synced))
	order.PutUint32(w.mapping[24:], tail.seed)
	order.PutUint32(w.mapping[28:], crc32.Checksum(w.mapping[:28], castagnoli))
}

func mapSyncedFile(fs afero.Fs, dir string) []byte {
	file, err := fs.OpenFile(filepath.Join(dir, syncedName), os.O_RDWR|os.O_CREATE, 0o640)
	if err != nil {
		return nil
	}
	// The mapping does not need the descriptor.
	defer file.Close()
	descriptor := durable.OSFile(file)
	if descriptor == nil || file.Truncate(syncedSize) != nil {
		return nil
	}
	mapping, _ := syscall.Mmap(int(descriptor.Fd()), 0, syncedSize, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	return mapping
}

func (w *syncedFile) release() {
	if w.mapping != nil {
		// It fails only for what is not a mapping.
		_ = syscall.Munmap(w.mapping)
		w.mapping = nil
	}
}
