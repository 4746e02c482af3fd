package stores

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// bare is the least that a log could do: no frames, no checksums, and no space to find.
var bare = Subject{
	Name:  "bare file",
	Sync:  "one write and fdatasync for all writers, over bytes already on disk",
	Reads: "nothing",
	limit: true, takesAll: true,
	Create: func(dir string, load Load) (Appender, error) {
		file, err := Prewrite(filepath.Join(dir, "records"), int64(load.Records())*RecordBytes)
		return &bareFile{file: file}, err
	},
	Replay: func(dir string, visit func([]byte) error) error {
		file, err := os.Open(filepath.Join(dir, "records"))
		if err != nil {
			return err
		}
		defer file.Close()
		for buffer := make([]byte, 1024*RecordBytes); ; {
			n, err := io.ReadFull(file, buffer)
			for record := range slices.Chunk(buffer[:n], RecordBytes) {
				if err := visit(record); err != nil {
					return err
				}
			}
			if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
	},
}

type bareFile struct {
	file   *os.File
	buffer []byte
}

func (f *bareFile) Append(_ int, records [][]byte) error {
	f.buffer = f.buffer[:0]
	for _, record := range records {
		f.buffer = append(f.buffer, record...)
	}
	if _, err := f.file.Write(f.buffer); err != nil {
		return err
	}
	return syncData(f.file)
}

func (f *bareFile) Close() error { return f.file.Close() }

// Prewrite creates a file of NULs that are really on the disk, and leaves it open at its
// start. Writing over them changes no metadata, which writing into reserved space does.
func Prewrite(path string, size int64) (*os.File, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	nuls := make([]byte, 64<<10)
	for at := int64(0); at < size && err == nil; at += int64(len(nuls)) {
		_, err = file.WriteAt(nuls[:min(size-at, int64(len(nuls)))], at)
	}
	if err = errors.Join(err, file.Sync()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
