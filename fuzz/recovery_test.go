package fuzz_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/wal"
)

const (
	logDir = "/log"
	// headerBytes is the size of a segment's header, and of a frame's.
	headerBytes = 32
)

// FuzzRecovery writes a real log, harms its files, and holds recovery to the
// promises and limits of reference/wal/README.md.
func FuzzRecovery(f *testing.F) {
	// A scenario is three settings and then one byte a batch. A harm is a kind, a file,
	// two bytes of position, and an amount.
	for _, workload := range []string{"\x00\x00\x00\x21\x42\x63\x21", "\x01\x00\x01\x21\xf2\xf3\x00\x21\xf2\x11", "\x02\x01\x00\xf1\xf2\xf3\x21"} {
		for kind := range harms {
			f.Add([]byte(workload), []byte{byte(kind), 0, 0, 90, 3})
		}
		f.Add([]byte(workload), []byte{})
	}
	f.Fuzz(func(t *testing.T, workload, harm []byte) {
		const mostBatches, mostHarms = 24, 6
		boundAllocations(t, func() {
			l := writeLog(t, atMost(mostBatches, workload), "ours")
			d := &damage{files: maps.Clone(l.files), log: l, twin: writeLog(t, atMost(mostBatches, workload), "twin")}
			for rolls := decisions(atMost(5*mostHarms, harm)); len(rolls) > 0; {
				d.apply(&rolls)
			}
			l.checkRecovery(t, d.install(t), d.files)
		})
	})
}

// An image is the files of a log, by name.
type image map[string][]byte

func imageOf(t *testing.T, fs afero.Fs) image {
	t.Helper()
	infos, err := afero.ReadDir(fs, logDir)
	require.NoError(t, err)
	files := image{}
	for _, info := range infos {
		files[info.Name()] = readFile(t, fs, path.Join(logDir, info.Name()))
	}
	return files
}

func (im image) equal(other image) bool { return maps.EqualFunc(im, other, bytes.Equal) }

func (im image) has(prefix string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(im)), func(name string) bool { return strings.HasPrefix(name, prefix) })
}

// segments are oldest first.
func (im image) segments() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(im)), func(name string) bool { return !strings.HasSuffix(name, ".wal") })
}

func baseOf(segment string) int {
	base, _ := strconv.Atoi(strings.TrimSuffix(segment, ".wal")) // The log made the name.
	return base
}

// A writtenLog is a log whose every batch was acknowledged.
type writtenLog struct {
	disk    *faults.Disk
	options wal.Options
	records []string
	// ends are the offsets between batches, and closedAt that of the last clean stop.
	ends     []int
	closedAt int
	// halfway is an earlier state of files.
	files, halfway image
}

func writeLog(t *testing.T, workload decisions, name string) *writtenLog {
	t.Helper()
	l := &writtenLog{disk: faults.New(faults.Options{}), ends: []int{0}}
	l.options = wal.Options{SegmentBytes: oneOf[int64](&workload, 4096, 200, 1200), Preallocate: workload.boolean(), Rand: entropy(name[0])}
	clean, fs := workload.boolean(), boot(l.disk)
	log := l.open(t, fs)
	stop := func() {
		require.NoError(t, log.Close())
		l.closedAt = len(l.records)
	}
	for i, b := range workload {
		if i == len(workload)/2 {
			l.halfway = imageOf(t, fs)
		}
		var batch [][]byte
		for range b % 4 {
			record := fmt.Sprintf("%s %d %s", name, len(l.records), strings.Repeat("x", int(b)))[:b&^7]
			batch, l.records = append(batch, []byte(record)), append(l.records, record)
		}
		if batch == nil {
			stop()
			log = l.open(t, fs)
			continue
		}
		commit(t, log, batch...)
		l.ends = append(l.ends, len(l.records))
	}
	if clean {
		stop()
	}
	l.files = imageOf(t, fs)
	fs.Kill()
	return l
}

func (l *writtenLog) open(t *testing.T, fs afero.Fs) *wal.Log {
	t.Helper()
	log, err := wal.Open(fs, logDir, l.options)
	require.NoError(t, err)
	return log
}

func commit(tb testing.TB, log *wal.Log, batch ...[]byte) uint64 {
	tb.Helper()
	offset, err := log.Append(batch...)
	require.NoError(tb, err)
	require.NoError(tb, log.Wait(offset))
	return offset
}

// A damage changes a copy of a log's files. The twin is another log of the same
// shape, whose frames lie at the same places.
type damage struct {
	files     image
	log, twin *writtenLog

	name       string
	at, amount int
}

var harms = []func(d *damage, data []byte){
	func(d *damage, data []byte) { // Flip a bit.
		if d.at < len(data) {
			data[d.at] ^= 1 << (d.amount % 8)
		}
	},
	func(d *damage, data []byte) { d.files[d.name] = data[:d.at] },
	func(d *damage, data []byte) { d.files[d.name] = slices.Insert(data, d.at, d.junk()...) },
	func(d *damage, data []byte) {
		d.files[d.name] = slices.Delete(data, d.at, min(d.at+d.amount, len(data)))
	},
	func(d *damage, data []byte) { d.files[d.name] = append(data, d.junk()...) },
	func(d *damage, data []byte) { clear(d.sector(data, d.at)) },
	func(d *damage, data []byte) { // Swap two sectors.
		this, that := d.sector(data, d.at), d.sector(data, d.amount*headerBytes)
		kept := slices.Clone(this)
		copy(this, that)
		copy(that, kept)
	},
	func(d *damage, data []byte) { d.stale(data, d.log.halfway[d.name]) },
	func(d *damage, data []byte) { d.stale(data, d.log.files[d.log.files.segments()[0]]) },
	func(d *damage, data []byte) {
		// With the twin's header too, the segment would simply be the twin's.
		other := slices.Clone(d.twin.files[d.name])
		copy(other, data[:min(len(data), headerBytes)])
		d.stale(data, other)
	},
	func(d *damage, _ []byte) { delete(d.files, d.name) },
	func(d *damage, _ []byte) {
		marker := []string{"tail-", "head-"}[d.amount/2%2]
		maps.DeleteFunc(d.files, func(name string, _ []byte) bool { return strings.HasPrefix(name, marker) })
	},
}

func (d *damage) apply(rolls *decisions) {
	harm, segments := oneOf(rolls, harms...), d.log.files.segments()
	slices.Reverse(segments)
	d.name = segments[rolls.intN(256)%len(segments)]
	data, there := d.files[d.name]
	d.at, d.amount = rolls.intN(1<<16)%(len(data)+1), rolls.intN(256)
	if there {
		d.files[d.name] = slices.Clone(data)
		harm(d, d.files[d.name])
	}
}

func (d *damage) junk() []byte { return bytes.Repeat([]byte{byte(d.amount) &^ 0x3f}, d.amount%64+1) }

// sector is also smaller than any disk's, so that short logs have several.
func (d *damage) sector(data []byte, at int) []byte {
	size := []int{512, 32, 128}[d.amount%3]
	start := min(at-at%size, len(data))
	return data[start:min(start+size, len(data))]
}

func (d *damage) stale(data, old []byte) {
	clear(d.sector(data, d.at))
	copy(d.sector(data, d.at), d.sector(old, d.at))
}

// install puts the harm on the disk. Like rot, it leaves most file times alone.
func (d *damage) install(t *testing.T) *faults.FS {
	t.Helper()
	fs := boot(d.log.disk)
	for _, name := range slices.Sorted(maps.Keys(d.log.files)) {
		file := path.Join(logDir, name)
		info, err := fs.Stat(file)
		require.NoError(t, err)
		if data, kept := d.files[name]; !kept {
			require.NoError(t, fs.Remove(file))
		} else if !bytes.Equal(data, d.log.files[name]) {
			writeFile(t, fs, file, data)
			require.NoError(t, fs.Chtimes(file, time.Time{}, info.ModTime().Add(time.Duration(d.amount/192))))
		}
	}
	d.log.disk.Sync()
	return fs
}

func requireDamage(t *testing.T, err error) {
	t.Helper()
	var damage *wal.DamageError
	require.ErrorAs(t, err, &damage)
}

// readBack reads up to the end or to damage, and allows no gap and no wrong byte.
func readBack(t *testing.T, log *wal.Log, records []string) error {
	t.Helper()
	want, end := log.Bounds()
	reader := log.NewReader(0)
	defer reader.Close()
	for ; ; want++ {
		offset, record, err := reader.Next()
		if errors.Is(err, io.EOF) {
			require.Equal(t, want, end, "the reader stopped early")
			return nil
		} else if err != nil {
			requireDamage(t, err)
			return err
		}
		require.Equal(t, want, offset)
		require.Less(t, offset, uint64(len(records)))
		require.Equal(t, records[offset], string(record))
	}
}

func (l *writtenLog) checkRecovery(t *testing.T, fs *faults.FS, harmed image) {
	t.Helper()
	unharmed := harmed.equal(l.files)
	summary, verdict := wal.Verify(fs, logDir)
	require.False(t, unharmed && verdict != nil, "%v", verdict)
	log, err := wal.Open(fs, logDir, l.options)
	if err != nil {
		requireDamage(t, err)
		require.Error(t, verdict, "Verify passed a log that does not open: %v", err)
		require.True(t, harmed.equal(imageOf(t, fs)), "a refusal changed the files")
		return
	}
	first, next := log.Bounds()
	require.Contains(t, l.ends, int(next), "the log ends inside a batch")
	if segments := harmed.segments(); harmed.has("head-") || len(segments) == 0 {
		require.Zero(t, first, "a lost segment passed for a trimmed one")
	} else {
		require.EqualValues(t, baseOf(segments[0]), first)
	}
	unreadable := readBack(t, log, l.records)
	if verdict == nil {
		require.NoError(t, unreadable, "Verify passed it")
		require.Equal(t, [2]uint64{summary.First, summary.Next}, [2]uint64{first, next})
	}
	if int(next) < len(l.records) {
		_, reported := log.Cut()
		l.checkLoss(t, harmed, int(next), reported)
	}

	require.NoError(t, log.Close())
	log = l.open(t, fs)
	_, cutAgain := log.Cut()
	sameFirst, sameNext := log.Bounds()
	require.False(t, cutAgain)
	require.Equal(t, [2]uint64{first, next}, [2]uint64{sameFirst, sameNext})
	require.Equal(t, unreadable, readBack(t, log, l.records))
	require.Equal(t, next, commit(t, log, []byte("fresh")))
	if unreadable != nil {
		return
	}
	l.disk.PowerLoss()
	log = l.open(t, boot(l.disk))
	require.NoError(t, readBack(t, log, append(l.records[:next:next], "fresh")))
	_, last := log.Bounds()
	require.Equal(t, next+1, last)
}

// checkLoss is for a log that opened without its records from next on. That is
// allowed only if nothing that is left shows them to have been synced.
func (l *writtenLog) checkLoss(t *testing.T, harmed image, next int, reported bool) {
	t.Helper()
	segments := l.files.segments()
	if harmed.has("tail-") {
		require.GreaterOrEqual(t, next, max(l.closedAt, baseOf(segments[len(segments)-1])), "the marker knew of more")
	}
	for _, name := range harmed.segments() {
		was, is, offset := l.files[name], harmed[name], baseOf(name)
		// A last segment with no records may be a roll that is undone.
		require.LessOrEqual(t, offset, next, "a segment was ignored")
		at, end := headerBytes, headerBytes
		for at < len(was) && len(bytes.Trim(was[at:at+min(headerBytes, len(was)-at)], "\x00")) > 0 {
			size := headerBytes + int(binary.LittleEndian.Uint32(was[at:]))
			intact := at+headerBytes <= len(is) && bytes.Equal(was[at:at+headerBytes], is[at:at+headerBytes])
			require.False(t, intact && offset > next, "the frame at byte %d of %s vouched for what was cut", at, name)
			if offset, at = offset+int(binary.LittleEndian.Uint32(was[at+4:])), at+size; offset <= next {
				end = at
			}
		}
		if offset > next && len(bytes.Trim(is[min(end, len(is)):], "\x00")) > 0 {
			require.True(t, reported, "bytes of %s were cut in silence", name)
		}
	}
}
