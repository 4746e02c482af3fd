package taildir

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/spf13/afero"
)

// A tailFile is all that is known of an inode. None of it describes the content.
type tailFile struct {
	path string
	// handle is nil once the file was closed for idleness.
	handle afero.File
	// pos follows the last acknowledged line, and committed is when the scan
	// began that led to it.
	pos           int64
	committed     time.Time
	changed, idle bool
}

func (f *tailFile) open(disk afero.Fs) error {
	if f.handle != nil {
		return nil
	}
	handle, err := disk.Open(f.path)
	if err == nil {
		f.handle = handle
	}
	return err
}

func (f *tailFile) close() error {
	if f == nil || f.handle == nil {
		return nil
	}
	handle := f.handle
	f.handle, f.idle = nil, false
	return handle.Close()
}

// readBatch returns the lines from pos on, and the offset after them. Since it
// leaves pos alone, a refused batch is rewound.
func (f *tailFile) readBatch(withTail bool) (lines [][]byte, end int64, err error) {
	if end, err = f.handle.Seek(f.pos, io.SeekStart); err != nil {
		return nil, 0, err
	}
	reader := bufio.NewReader(f.handle)
	for len(lines) < batchSize {
		line, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			if withTail && len(line) > 0 {
				return append(lines, line), end + int64(len(line)), nil
			}
			break
		} else if err != nil {
			return nil, 0, err
		}
		end += int64(len(line))
		lines = append(lines, bytes.TrimSuffix(line[:len(line)-1], []byte("\r")))
	}
	return lines, end, nil
}
