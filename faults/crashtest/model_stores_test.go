package crashtest_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/shipwreck/shipwreck/faults/crashtest"
)

// A plantedBug changes one thing in a toyStore. The zero one changes nothing.
type plantedBug int

const (
	plantNoSync plantedBug = iota + 1
	plantNoDirSync
	plantAckBeforeSync
	plantNoChecksum
	plantTornBatch
	plantCutNotDurable
	plantDeleteNotWritten
	plantStaleRead
	plantFragment
	plantUnsafeRecovery
	plantTailKept
	plantUnsafeCompaction
	plantStuckAfterError
	plantOpenNotSynced
)

// A toyEntry sets or deletes a key. A log's keys are its indexes.
type toyEntry struct {
	key     uint64
	value   []byte
	deleted bool
}

// A toyStore is a small store that is correct under POSIX. Its one file has a salt, and then a
// frame for each batch: a length, a checksum and the entries. The salt keeps a deleted file's
// frames from passing for this one's.
type toyStore struct {
	bug  plantedBug
	path string

	mu      sync.Mutex
	file    *os.File
	salt    uint32
	end     int64
	entries map[uint64][]byte
	// broken makes the next write load the file again.
	broken bool
}

func openToyStore(dir string, bug plantedBug) (*toyStore, error) {
	j := &toyStore{bug: bug, path: filepath.Join(dir, "journal")}
	if err := j.load(); err != nil {
		return nil, errors.Join(err, j.close())
	}
	return j, nil
}

func (j *toyStore) close() error {
	if j.file == nil {
		return nil
	}
	file := j.file
	j.file = nil
	if j.bug == plantAckBeforeSync {
		return errors.Join(file.Sync(), file.Close())
	}
	return file.Close()
}

func (j *toyStore) load() error {
	data, err := os.ReadFile(j.path)
	if errors.Is(err, fs.ErrNotExist) {
		return j.replace()
	} else if err != nil || len(data) < 4 {
		return cmp.Or(err, errors.New("the journal has no salt"))
	}
	j.salt, j.entries = binary.BigEndian.Uint32(data), map[uint64][]byte{}
	last, end := 4, 4
	for end+8 <= len(data) {
		size := int(binary.BigEndian.Uint32(data[end:]))
		if size == 0 || end+8+size > len(data) {
			break
		}
		body := data[end+8:][:size]
		if j.bug != plantNoChecksum && j.checksum(body) != binary.BigEndian.Uint32(data[end+4:]) {
			break
		}
		j.apply(decodeToyEntries(body))
		last, end = end, end+8+size
	}
	if err = j.close(); err == nil {
		j.file, err = os.OpenFile(j.path, os.O_WRONLY, 0)
	}
	if err != nil {
		return err
	}
	switch torn := end < len(data); {
	case torn && j.bug == plantTailKept:
		last, end = len(data), len(data)
	case torn && j.bug == plantUnsafeRecovery:
		last, err = 4, j.file.Truncate(4)
	case torn:
		err = j.file.Truncate(int64(end))
	}
	if j.end = int64(end); err != nil || j.bug == plantOpenNotSynced {
		return err
	}
	// The last frame may be one whose sync failed, which only a new write makes dirty again.
	if _, err := j.file.WriteAt(data[last:end], int64(last)); err != nil {
		return err
	}
	return cmp.Or(j.file.Sync(), j.syncDir())
}

func (j *toyStore) syncDir() error {
	if j.bug == plantNoDirSync {
		return nil
	}
	dir, err := os.Open(filepath.Dir(j.path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// replace writes the live entries to a new file.
func (j *toyStore) replace() (err error) {
	j.salt = rand.Uint32()
	var live []toyEntry
	for _, key := range slices.Sorted(maps.Keys(j.entries)) {
		live = append(live, toyEntry{key: key, value: j.entries[key]})
	}
	data := append(binary.BigEndian.AppendUint32(nil, j.salt), j.frame(live)...)
	if err = j.close(); err == nil {
		j.file, err = os.Create(j.path + ".new")
	}
	if err == nil {
		_, err = j.file.Write(data)
	}
	if err == nil && (j.bug != plantUnsafeCompaction || len(live) == 0) {
		err = j.file.Sync()
	}
	if err == nil {
		err = os.Rename(j.path+".new", j.path)
	}
	if j.end = int64(len(data)); err != nil {
		return err
	}
	return j.syncDir()
}

func (j *toyStore) checksum(body []byte) uint32 { return crc32.Update(j.salt, crc32.IEEETable, body) }

func (j *toyStore) frame(entries []toyEntry) []byte {
	var body []byte
	for _, e := range entries {
		size := uint64(len(e.value)) + 1
		if e.deleted {
			size = 0
		}
		body = append(binary.AppendUvarint(binary.AppendUvarint(body, e.key), size), e.value...)
	}
	if body == nil {
		return nil
	}
	return append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(len(body))), j.checksum(body)), body...)
}

func decodeToyEntries(body []byte) (entries []toyEntry) {
	for in := bytes.NewBuffer(body); in.Len() > 0; {
		key, _ := binary.ReadUvarint(in)
		size, _ := binary.ReadUvarint(in)
		entries = append(entries, toyEntry{key, in.Next(int(min(max(size, 1)-1, uint64(in.Len())))), size == 0})
	}
	return entries
}

func (j *toyStore) apply(entries []toyEntry) {
	if j.entries == nil {
		j.entries = map[uint64][]byte{}
	}
	for _, e := range entries {
		if j.entries[e.key] = e.value; e.deleted {
			delete(j.entries, e.key)
		}
	}
}

// change makes one change under the lock, after it has mended what an error left.
func (j *toyStore) change(do func() error) (err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.broken && j.bug == plantStuckAfterError {
		return errors.New("an earlier write failed")
	}
	if j.broken && j.bug != plantFragment {
		err = j.load()
	}
	if err == nil {
		err = do()
	}
	j.broken = err != nil
	return err
}

func (j *toyStore) compact() error { return j.change(j.replace) }

func (j *toyStore) write(entries ...toyEntry) error {
	data := j.frame(entries)
	if j.bug == plantTornBatch {
		data = nil
		for i := range entries {
			data = append(data, j.frame(entries[i:i+1])...)
		}
	}
	deletes := len(entries) > 0 && entries[0].deleted
	if j.bug == plantDeleteNotWritten && deletes {
		data = nil
	}
	if j.bug == plantAckBeforeSync {
		if err := j.file.Sync(); err != nil {
			return err
		}
	}
	n, err := j.file.WriteAt(data, j.end)
	if j.end += int64(n); err != nil {
		j.end += int64(len(data) / 2) // WriteAt does not count the bytes of a write that fails.
		return err
	}
	switch {
	case j.bug == plantNoSync, j.bug == plantAckBeforeSync, j.bug == plantCutNotDurable && deletes:
	default:
		err = j.file.Sync()
	}
	if err == nil {
		j.apply(entries)
	}
	return err
}

func toyKeyValue(bug plantedBug) func(string) (crashtest.KeyValue, error) {
	return func(dir string) (crashtest.KeyValue, error) {
		j, err := openToyStore(dir, bug)
		if err != nil {
			return crashtest.KeyValue{}, err
		}
		number := func(key []byte) uint64 { return uint64(binary.BigEndian.Uint16(key)) }
		cache := map[uint64][]byte{}
		return crashtest.KeyValue{
			Get: func(key []byte) ([]byte, bool, error) {
				j.mu.Lock()
				defer j.mu.Unlock()
				value, found := j.entries[number(key)]
				if cached, ok := cache[number(key)]; ok && found && bug == plantStaleRead {
					value = cached
				} else if found {
					cache[number(key)] = value
				}
				return value, found, nil
			},
			Batch: func(changes []crashtest.Change) error {
				var entries []toyEntry
				for _, c := range changes {
					entries = append(entries, toyEntry{number(c.Key), c.Value, c.Delete})
				}
				return j.change(func() error { return j.write(entries...) })
			},
			Keys: func() (keys [][]byte, _ error) {
				for key := range j.entries {
					keys = append(keys, binary.BigEndian.AppendUint16(nil, uint16(key)))
				}
				return keys, nil
			},
			Compact: j.compact,
			Close:   j.close,
		}, nil
	}
}

func toyLog(bug plantedBug) func(string) (crashtest.Log, error) {
	return func(dir string) (crashtest.Log, error) {
		j, err := openToyStore(dir, bug)
		if err != nil {
			return crashtest.Log{}, err
		}
		indexes := func() []uint64 { return slices.Sorted(maps.Keys(j.entries)) }
		remove := func(doomed func(index uint64) bool) error {
			return j.change(func() error {
				var entries []toyEntry
				for _, index := range indexes() {
					if doomed(index) {
						entries = append(entries, toyEntry{key: index, deleted: true})
					}
				}
				if len(entries) > 0 && !doomed(0) {
					// Should a cut be torn, it must have gone back from the end.
					slices.Reverse(entries)
				}
				return j.write(entries...)
			})
		}
		return crashtest.Log{
			Append: func(records [][]byte) error {
				return j.change(func() error {
					last := slices.Max(append(indexes(), 0))
					var entries []toyEntry
					for i, record := range records {
						entries = append(entries, toyEntry{key: last + 1 + uint64(i), value: record})
					}
					return j.write(entries...)
				})
			},
			Read: func() (first uint64, records [][]byte, _ error) {
				j.mu.Lock()
				defer j.mu.Unlock()
				for _, index := range indexes() {
					first, records = cmp.Or(first, index), append(records, j.entries[index])
				}
				return first, records, nil
			},
			Trim:    func(before uint64) error { return remove(func(index uint64) bool { return index < before }) },
			Cut:     func(from uint64) error { return remove(func(index uint64) bool { return index >= from }) },
			Compact: j.compact,
			Close:   j.close,
		}, nil
	}
}
