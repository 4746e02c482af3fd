package lines

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/shipwreck/shipwreck/reference/feed"
)

const (
	// chunkSize is how much one Read takes from a file, unless a line is longer.
	chunkSize = 256 << 10
	// leastRead keeps a request for a few records from becoming many tiny reads.
	leastRead = 4 << 10
)

// A Reader reads records from any number of files in one format. It keeps
// nothing of a file between calls, only buffers, which grow as they are needed.
// It is used by one goroutine at a time.
type Reader struct {
	format   Format
	charsets [bomKinds]*charset
	// recordSize is the mean in source bytes when last measured. It sizes reads,
	// because what is read and not consumed has to be read again.
	recordSize int

	// Records point into raw and decoded, so both only grow until Reset.
	raw, decoded []byte
	records      []feed.Record
	pieces       [][]byte
	holes        []Span
	scratch      [2 * utf8.UTFMax]byte

	// The state of the current call.
	cursor  Cursor
	charset *charset
	policy  DecodePolicy
	// enough is the length of records at which to stop.
	enough int
}

// NewReader returns a Reader, or the error that Validate would.
func NewReader(f Format) (*Reader, error) {
	f, named, err := f.resolve()
	if err != nil {
		return nil, err
	}
	r := &Reader{format: f, charsets: bomCharsets, recordSize: 64}
	r.charsets[noBOM] = named
	return r, nil
}

// MultilineWait returns the format's wait, with its default filled in.
func (r *Reader) MultilineWait() time.Duration { return r.format.MultilineWait }

// Reset takes back the memory of every Result so far. Call it once a batch.
func (r *Reader) Reset() {
	// Stale records would keep buffers alive that have since been outgrown.
	clear(r.records)
	r.raw, r.decoded, r.records = r.raw[:0], r.decoded[:0], r.records[:0]
}

// Buffered returns how many bytes the Results since Reset take up.
func (r *Reader) Buffered() int { return len(r.raw) + len(r.decoded) }

// A Request bounds one Read.
type Request struct {
	// Size is the length of the file. Nothing beyond it is read.
	Size int64
	// Records is how many to stop at, or 0 for as many as a chunk of the file
	// holds. Splitting or flushing a joined record can give a few more.
	Records int
	// Bytes lets the Read go on from chunk to chunk until [Reader.Buffered] is this much.
	Bytes int
	// Finished says that the file will not grow. Its last line then needs no LF,
	// a last half character is invalid, and joined records end with the file.
	Finished bool
	// Hold moves a last line that has no LF into the cursor, from where [Reader.End]
	// can give it even if the file is gone.
	Hold bool
}

// A Result is what one Read found. Its slices are valid until Reset.
type Result struct {
	Records []feed.Record
	// Cursor follows the records. It can change when there are none, and
	// even when its Offset does not, so always pass it to the next Read.
	Cursor Cursor
	// More is set when another Read of the same size would get further.
	More bool
	// The source bytes that were consumed are Hole NULs and then Raw.
	Hole int64
	Raw  []byte
	// Skipped lists the holes among them, which are in no record.
	Skipped []Span
	// Room counts the bytes of the NULs that the file ends in, which may turn into data
	// without a change of size.
	Room int64
	// OnlyNULs is set when those are all that follows the cursor.
	OnlyNULs bool
}

// Read seeks to the cursor and reads a bounded amount of src. With a
// [DecodeError] the Result holds what came before the bad record. After any
// other error it holds only the cursor that was passed; a file that ends before
// req.Size gives one that wraps [io.ErrUnexpectedEOF].
func (r *Reader) Read(src io.ReadSeeker, from Cursor, req Request) (Result, error) {
	firstRecord, firstByte := len(r.records), len(r.raw)
	r.begin(from, req.Records)
	var res Result
	var err error
	if from.bom < noBOM && from.Offset > 0 {
		err = r.examine(src, req.Size)
	}
	if err == nil {
		err = r.closeUnwanted()
	}
	if err == nil {
		res, err = r.readChunk(src, req)
	}
	if err == nil && req.Finished && !res.More && r.cursor.held != nil {
		if err = r.closeMessages(); err == nil {
			r.closeGroups()
		}
	}
	if _, invalid := errors.AsType[*DecodeError](err); err != nil && !invalid {
		r.records, r.raw = r.records[:firstRecord], r.raw[:firstByte]
		return Result{Cursor: from}, err
	}
	r.raw = r.raw[:firstByte+len(res.Raw)]
	res.Records, res.Cursor = slices.Clip(r.records[firstRecord:]), r.cursor.tidy()
	res.Skipped = r.holes
	if n := len(res.Records); n > 0 {
		r.recordSize = len(res.Raw)/n + 1
	}
	return res, err
}

// Flush returns the multiline records that c holds, and c without them.
func (r *Reader) Flush(c Cursor) ([]feed.Record, Cursor) {
	if !c.HoldsGroup() {
		return nil, c
	}
	first := len(r.records)
	r.begin(c, 0)
	r.closeGroups()
	return slices.Clip(r.records[first:]), r.cursor.tidy()
}

// End returns all that c holds as records, for a file of which no more can be read.
func (r *Reader) End(c Cursor) ([]feed.Record, error) {
	c.bom, c.nuls = max(c.bom, noBOM), 0
	res, err := r.Read(bytes.NewReader(nil), c, Request{Size: c.Offset, Finished: true})
	return res.Records, err
}

func (r *Reader) begin(c Cursor, records int) {
	if c.held != nil || r.format.Container() || r.format.Multiline != nil {
		c.held = c.held.clone()
	}
	r.cursor, r.holes, r.enough = c, nil, math.MaxInt
	r.use(c.bom)
	if records > 0 {
		r.enough = len(r.records) + min(records, chunkSize)
	}
}

// closeUnwanted sends on what the cursor holds for a format that has since changed.
func (r *Reader) closeUnwanted() error {
	if r.cursor.held == nil {
		return nil
	}
	if r.format.Multiline == nil {
		r.closeGroups()
	}
	if !r.format.Container() {
		return r.closeMessages()
	}
	return nil
}

func (r *Reader) readChunk(src io.ReadSeeker, req Request) (res Result, err error) {
	if r.cursor.Offset+r.cursor.nuls > req.Size {
		r.cursor.nuls = 0
	}
	start := r.cursor.Offset + r.cursor.nuls
	if start > req.Size {
		return res, fmt.Errorf("resuming at offset %d of %d bytes: %w", start, req.Size, io.ErrUnexpectedEOF)
	}
	if r.cursor.nuls > 0 {
		hole := HoleAt(src, start, req.Size)
		hole -= hole % int64(r.charset.unit)
		start, r.cursor.nuls = start+hole, r.cursor.nuls+hole
	}
	if _, err := src.Seek(start, io.SeekStart); err != nil {
		return res, fmt.Errorf("seeking to offset %d: %w", start, err)
	}
	first, consumed := len(r.raw), 0
	// Growing chunk by chunk would leave several times the batch as garbage.
	if left := req.Size - start; req.Bytes > 0 && left > chunkSize {
		r.raw = slices.Grow(r.raw, int(min(left, int64(req.Bytes)+2*leastRead, r.expected())))
	}
	for {
		have := len(r.raw) - first
		if err := r.fill(src, r.nextRead(have, consumed, req.Size-start, req.Bytes)); err != nil {
			return res, fmt.Errorf("reading at offset %d: %w", start+int64(have), err)
		}
		data := r.raw[first:]
		atEnd := start+int64(len(data)) == req.Size
		final := atEnd && req.Finished
		if start == 0 && consumed == 0 {
			found, sure := r.findBOM(data)
			// A line feed has a NUL beside it in UTF-16 and UTF-32.
			if found == noBOM && r.cursor.Wide() && (bytes.IndexByte(data, 0) >= 0 || bytes.IndexByte(data, '\n') < 0) {
				found = r.cursor.bom
			}
			if r.use(found); !sure && atEnd && !final {
				return Result{Room: int64(len(data) - len(bytes.TrimRight(data, "\x00")))}, nil
			}
		}
		if consumed == 0 && !final && len(r.charset.trimNULs(data)) == 0 && r.aligned() {
			if atEnd || len(data) >= chunkSize {
				return r.passNULs(len(data), atEnd), nil
			}
			continue
		}
		if r.cursor.nuls > 0 {
			res.Hole, consumed = r.cursor.nuls, r.charset.leadingNULs(data)
			r.holes = append(r.holes, Span{r.cursor.Offset, res.Hole + int64(consumed)})
			r.cursor.Offset, r.cursor.nuls = start+int64(consumed), 0
		}
		for ; !r.aligned() && consumed < len(data); consumed++ {
			r.cursor.Offset++
		}

		rest := data[consumed:]
		visible, last := r.visible(rest, final), open
		if final {
			last = unterminated
		} else if atEnd && req.Hold {
			last = interrupted
		}
		used, err := r.split(visible, last)
		consumed += used
		if consumed == 0 && len(data) >= chunkSize && err == nil {
			consumed = r.passBOM(data)
		}
		res.Raw = data[:consumed:consumed]
		switch waiting := len(data) - consumed; {
		case err != nil:
			return res, err
		case len(r.records) >= r.enough:
			res.More = r.cursor.Offset < req.Size || req.Finished && r.cursor.holdsLineHead()
			return res, nil
		case atEnd:
			if room := len(rest) - len(r.charset.trimNULs(rest)); !final && room >= r.charset.unit {
				res.Room = int64(room)
			}
			res.OnlyNULs = res.Room > 0 && len(r.charset.trimNULs(data[consumed:])) == 0
			return res, nil
		case consumed > 0 && len(data) >= chunkSize && (waiting >= chunkSize || r.Buffered()-waiting >= req.Bytes):
			res.More = true
			return res, nil
		}
	}
}

// aligned reports whether the cursor is on a code unit. It need not be where a
// file was begun in another encoding, or ended in half a character and then grew.
func (r *Reader) aligned() bool { return r.cursor.Offset%int64(r.charset.unit) == 0 }

// nextRead sizes a read for the records still wanted. While no record ends it
// doubles what is waiting, so that searching a long line again stays linear.
func (r *Reader) nextRead(have, consumed int, size int64, most int) int {
	wanted := min(r.expected(), chunkSize, int64(max(chunkSize-have, most-r.Buffered())))
	return int(min(max(wanted, int64(have-consumed), leastRead), size-int64(have)))
}

// expected is how many bytes the records that are still wanted are likely to take.
func (r *Reader) expected() int64 {
	return int64(min(r.enough-len(r.records), chunkSize)) * int64(r.recordSize)
}

func (r *Reader) fill(src io.Reader, n int) error {
	have := len(r.raw)
	r.raw = slices.Grow(r.raw, n)[:have+n]
	_, err := io.ReadFull(src, r.raw[have:])
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// visible hides the NULs at the end of data, which may yet turn into text. So many
// that they had better be crossed than kept are shown, and interrupt their line.
func (r *Reader) visible(data []byte, final bool) []byte {
	if final {
		return data
	}
	text := r.charset.trimNULs(data)
	if len(data)-len(text) >= chunkSize {
		return data[:r.charset.whole(len(data))]
	}
	return text
}

// passNULs notes n bytes that hold nothing but NULs. They are a hole only if
// something follows them, so at the end of the file they are to be read again.
func (r *Reader) passNULs(n int, atEnd bool) Result {
	r.cursor.nuls += int64(r.charset.whole(n))
	if !atEnd {
		return Result{More: true}
	}
	room := r.cursor.nuls
	r.cursor.nuls = 0
	return Result{OnlyNULs: room > 0, Room: room}
}

// passBOM consumes a byte order mark on its own, so that a long hole behind it
// can be crossed like any other.
func (r *Reader) passBOM(data []byte) int {
	if r.cursor.Offset != 0 || !bytes.HasPrefix(data, r.charset.bom) {
		return 0
	}
	r.cursor.Offset = int64(len(r.charset.bom))
	return len(r.charset.bom)
}
