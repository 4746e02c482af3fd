package sink

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/internal/identity"
	"github.com/shipwreck/shipwreck/reference/shipper"
)

// contextBytes is how much of the output before a write helps to recognise it.
const contextBytes = 512

var errRotated = errors.New("it was rotated just before the write")

// File appends lines to a regular file, each exactly once across kills, power
// loss and failed writes. It must be the file's only writer.
//
// What the file held before is kept, and given a final LF if it lacks one. The
// file is opened anew for each delivery, so it can be rotated at any time. A
// write that a crash interrupted is cut off and made again, so a program that
// follows the file may see its lines twice.
//
// One delivery can be repeated, with a warning, if a crash interrupts it and
// the file is then removed, truncated or moved to another directory before the
// restart.
type File struct {
	fs                afero.Fs
	path, receiptPath string
	logger            *slog.Logger

	// last is the receipt, unless loaded is false.
	last   receipt
	loaded bool
	lines  []byte
}

// NewFile returns a sink for path, and needs Options.StateDir.
func NewFile(fs afero.Fs, path string, options Options) (*File, error) {
	if path == "" || options.StateDir == "" {
		return nil, errors.New("file sink: it needs a path and a state directory")
	}
	return &File{fs: fs, path: filepath.Clean(path), receiptPath: filepath.Join(options.StateDir, "file-sink"), logger: options.logger()}, nil
}

// Deliver implements shipper.Sink.
func (f *File) Deliver(_ context.Context, d shipper.Delivery) error {
	skip, err := f.held(d)
	if err == nil && skip < uint64(d.Len()) {
		if err = f.write(d, skip); errors.Is(err, errRotated) {
			err = f.write(d, skip)
		}
	}
	if err != nil {
		// Only the disk knows how far it got.
		f.loaded = false
		return fmt.Errorf("write to %s: %w", f.path, err)
	}
	return nil
}

// Close does nothing, because nothing stays open between deliveries.
func (*File) Close() error { return nil }

// held returns how many of the delivery's first records are in the output.
func (f *File) held(d shipper.Delivery) (count uint64, err error) {
	if !f.loaded {
		if err := durable.MkdirAll(f.fs, filepath.Dir(f.receiptPath)); err != nil {
			return 0, err
		}
		if err := durable.MkdirAll(f.fs, filepath.Dir(f.path)); err != nil {
			return 0, err
		}
		if f.last, err = loadReceipt(f.fs, f.receiptPath); errors.Is(err, shipper.ErrDamaged) {
			var kept string
			if kept, err = durable.KeepFile(f.fs, shipper.DamagedDir(filepath.Dir(f.receiptPath)), f.receiptPath); err == nil {
				f.logger.Warn("the record of the last write to the output is damaged, so one delivery may be repeated", "path", f.receiptPath, "kept", kept)
			}
		}
		if err != nil {
			return 0, err
		}
		f.loaded = true
	}
	if d.Stream != f.last.stream && f.last.stream != "" && !f.last.complete {
		// After a salvage the records come again under another stream, and half a line must not stay.
		if _, err := f.recoverWrite(); err != nil {
			return 0, err
		}
	}
	if d.Stream != f.last.stream || d.Sequence >= f.last.next {
		return 0, nil
	}
	if !f.last.complete {
		if f.last.complete, err = f.recoverWrite(); err != nil {
			return 0, err
		}
		if !f.last.complete {
			return max(f.last.first, d.Sequence) - d.Sequence, nil
		}
		markComplete(f.fs, f.receiptPath)
	}
	return f.last.next - d.Sequence, nil
}

func (f *File) write(d shipper.Delivery, skip uint64) (err error) {
	if info, err := f.fs.Stat(f.path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	// With O_APPEND, a rotation that truncates the file leaves no hole.
	file, err := f.fs.OpenFile(f.path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o640)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	r, preceding, err := f.startReceipt(file)
	if err != nil {
		return err
	}
	f.lines = f.lines[:0]
	if len(preceding) > 0 && preceding[len(preceding)-1] != '\n' {
		f.lines = append(f.lines, '\n')
	}
	f.lines = appendLines(f.lines, d, skip)
	r.stream, r.first, r.next = d.Stream, d.Sequence+skip, d.Sequence+uint64(d.Len())
	r.end, r.sum = r.start+int64(len(f.lines)), crc32.Checksum(f.lines, castagnoli)
	if err := r.save(f.fs, f.receiptPath); err != nil {
		return err
	}
	// The receipt took two syncs, in which a rotation can have compressed the file.
	if named, err := f.fs.Stat(f.path); errors.Is(err, os.ErrNotExist) || err == nil && identity.Describe(named).Inode != r.inode {
		return errRotated
	}
	if n, err := file.Write(f.lines); err != nil {
		return err
	} else if n < len(f.lines) {
		return io.ErrShortWrite
	}
	if info, err := file.Stat(); err == nil && r.inode != 0 && identity.Describe(info).Links == 0 {
		return errors.New("it was removed during the write")
	}
	if err := file.Sync(); err != nil {
		return err
	}
	markComplete(f.fs, f.receiptPath)
	f.last, f.last.complete = r, true
	return nil
}

// startReceipt starts a receipt at the end of the file, and returns the bytes there.
func (f *File) startReceipt(file afero.File) (r receipt, preceding []byte, err error) {
	info, err := file.Stat()
	if err != nil {
		return receipt{}, nil, err
	}
	r = receipt{inode: identity.Describe(info).Inode, born: identity.Born(file, info), start: info.Size()}
	if preceding, err = readBefore(file, r.start); err != nil {
		return receipt{}, nil, err
	}
	r.before = crc32.Checksum(preceding, castagnoli)
	if f.last.complete && r.inode == f.last.inode && r.born == f.last.born && r.start == f.last.end {
		return r, preceding, nil
	}
	// This is not where the last write ended, so a power loss could still take
	// away the name or the bytes that the receipt is about to rely on.
	if err = file.Sync(); err == nil {
		err = durable.SyncDir(f.fs, filepath.Dir(f.path))
	}
	return r, preceding, err
}

func readBefore(file io.ReaderAt, position int64) ([]byte, error) {
	preceding := make([]byte, min(position, contextBytes))
	return preceding, durable.ReadAt(file, preceding, position-int64(len(preceding)))
}
