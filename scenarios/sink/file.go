package sink

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// A fileSink is the file sink. What counts is what the file holds in the end. So a
// line that is cut off and written again in the same place is one record, and one
// that is cut off for good, or replaced, is withdrawn.
type fileSink struct {
	complaints
	options Options

	mu   sync.Mutex
	seed maphash.Seed
	// recorded has every line in the history but those that others have replaced.
	// The file is known to hold the first present of them.
	recorded []lineDigest
	present  int
	replaced []uint64
	last     fs.FileInfo
	// withdrawn is how many recorded lines the file lacked at the last Flush.
	withdrawn int
	closed    bool
}

// A lineDigest is enough to know a line again.
type lineDigest struct {
	end int64
	sum uint64
	// delivery is its number.
	delivery uint64
}

func openFile(o Options) (Receiver, error) {
	if o.File == "" {
		return nil, errors.New("the file sink needs a path to follow")
	}
	f := &fileSink{options: o, seed: maphash.MakeSeed()}
	go func() {
		for range time.Tick(5 * time.Millisecond) {
			if !f.scan(false) {
				return
			}
		}
	}()
	return f, nil
}

func (*fileSink) Port() int          { return 0 }
func (*fileSink) Output(r io.Reader) { _, _ = io.Copy(io.Discard, r) }
func (f *fileSink) Flush()           { f.scan(true) }

func (f *fileSink) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	return nil
}

func (f *fileSink) Complaints() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	all := f.complaints.Complaints()
	if f.withdrawn > 0 {
		all = append(all, fmt.Sprintf("the output file no longer holds %d of its lines", f.withdrawn))
	}
	return all
}

func (f *fileSink) Withdrawn() []uint64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	all := appendDeliveries(slices.Clone(f.replaced), f.recorded[f.present:])
	slices.Sort(all)
	return all
}

func appendDeliveries(numbers []uint64, lines []lineDigest) []uint64 {
	for _, line := range lines {
		numbers = append(numbers, line.delivery)
	}
	return numbers
}

// scan reads what is new, or with whole set, checks the file from its start.
func (f *fileSink) scan(whole bool) (open bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return false
	}
	if err := f.catchUp(whole); errors.Is(err, fs.ErrNotExist) {
		f.present, f.last = 0, nil
	} else if err != nil {
		f.complain(fmt.Errorf("following the output file: %w", err))
		f.closed = f.closed || errors.Is(err, errFlood)
	}
	if lacking := len(f.recorded) - f.present; whole || lacking == 0 {
		f.withdrawn = lacking
	}
	return !f.closed
}

func (f *fileSink) catchUp(whole bool) error {
	info, err := os.Stat(f.options.File)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a regular file")
	case !whole && f.last != nil && info.Size() == f.last.Size() && info.ModTime().Equal(f.last.ModTime()):
		return nil
	}
	f.last = info
	file, err := os.Open(f.options.File)
	if err != nil {
		return err
	}
	defer file.Close()
	if !whole {
		// The last line is read again, in case the file was cut and has grown back.
		fit := sort.Search(f.present, func(i int) bool { return f.recorded[i].end > info.Size() })
		if err := f.readFrom(file, max(0, fit-1), info.Size()); !errors.Is(err, errRewritten) {
			return err
		}
	}
	return f.readFrom(file, 0, info.Size())
}

var errRewritten = errors.New("lines that it held were replaced by others")

// readFrom reads on from the start of a line. A line that has changed ends the
// reading, unless that began at the first line and so shows where the change is.
func (f *fileSink) readFrom(file io.ReaderAt, line int, size int64) error {
	var offset int64
	if f.present = line; line > 0 {
		offset = f.recorded[line-1].end
	}
	r := io.NewSectionReader(file, offset, size-offset)
	var stopped error
	record := func(e history.Event) bool {
		offset += int64(len(e.Data)) + 1
		sum := maphash.Bytes(f.seed, e.Data)
		if rest := f.recorded[f.present:]; len(rest) > 0 && (rest[0].end != offset || rest[0].sum != sum) {
			if line > 0 {
				stopped = errRewritten
				return false
			}
			f.complain(fmt.Errorf("following the output file: %w", errRewritten))
			f.recorded, f.replaced = f.recorded[:f.present], appendDeliveries(f.replaced, rest)
		}
		if f.present++; f.present > len(f.recorded) {
			e.Offset = uint64(len(f.replaced) + len(f.recorded) + 1)
			f.recorded, f.closed = append(f.recorded, lineDigest{offset, sum, e.Offset}), !f.options.Record(e)
		}
		return !f.closed
	}
	err := readLines(r, &f.options, new(batch), func(b *batch) bool { return b.recordAll(record) })
	return errors.Join(stopped, err)
}
