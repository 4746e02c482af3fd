package sink

// The receipt is one file in the state directory, replaced before each write to
// the output. It is a version byte (1), the fields of receipt in order as varints
// and counted strings, and a little-endian CRC-32C of all that.
//
// Once the output is synced, one more byte is appended to the receipt, and not
// synced. Its presence proves that the write is complete, even if the output is
// gone; its absence proves nothing, and sends recovery to the output itself.

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/internal/varint"
	"github.com/shipwreck/shipwreck/reference/shipper"
)

const receiptVersion = 1

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A receipt says which records go to which bytes of which file.
type receipt struct {
	stream string
	// The records are those from first up to next.
	first, next uint64
	inode       uint64
	born        int64
	// The bytes are those from start up to end. before is the checksum of some
	// that precede them, and sum is their own.
	start, end  int64
	before, sum uint32

	complete bool
}

func (r receipt) save(fs afero.Fs, path string) error {
	data := varint.Writer{receiptVersion}
	data.Text(r.stream)
	for _, field := range []uint64{
		r.first, r.next, r.inode, uint64(r.born), uint64(r.start), uint64(r.end), uint64(r.before), uint64(r.sum),
	} {
		data.Uint(field)
	}
	return durable.WriteFile(fs, path, varint.Seal(data))
}

// markComplete may fail without harm, since the mark is only a short cut.
func markComplete(fs afero.Fs, path string) {
	if file, err := fs.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_, _ = file.Write([]byte{'\n'})
		_ = file.Close()
	}
}

// loadReceipt returns the zero receipt if there is none.
func loadReceipt(fs afero.Fs, path string) (r receipt, err error) {
	sealed, err := afero.ReadFile(fs, path)
	if errors.Is(err, os.ErrNotExist) {
		return receipt{}, nil
	} else if err != nil {
		return receipt{}, fmt.Errorf("read the receipt: %w", err)
	}
	for extra := range 2 {
		data, sound := varint.Unseal(sealed[:max(len(sealed)-extra, 0)])
		if !sound {
			continue
		}
		if data[0] != receiptVersion {
			return receipt{}, fmt.Errorf("%s has version %d, but this release reads only version %d", path, data[0], receiptVersion)
		}
		fields := varint.NewReader(data[1:])
		r = receipt{
			stream: fields.Text(), first: fields.Uint(), next: fields.Uint(), inode: fields.Uint(), born: fields.Int(),
			start: fields.Size(), end: fields.Size(), before: fields.Uint32(), sum: fields.Uint32(), complete: extra > 0,
		}
		if fields.Require(r.first <= r.next && r.start <= r.end); fields.Finish() == nil {
			return r, nil
		}
	}
	return receipt{}, fmt.Errorf("%w: %s is unreadable", shipper.ErrDamaged, path)
}
