package flow

// A content file, or container, is a sealed header whose body is the file's
// number (8 bytes, big-endian), and then claims, end to end. A claim is the
// content of one Write, in chunks of 64 KiB and a last one that may be shorter:
//
//	bytes | CRC-32C (4, big-endian)
//
// The checksum covers the file's number and the chunk's position (8 bytes each,
// big-endian), then the bytes, so a chunk is valid nowhere else. Chunks let a
// reader verify all that it returns without holding the whole claim.

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
)

const (
	contentMagic       = "SWFD"
	contentHeaderBytes = envelopeBytes + 8
	chunkBytes         = 64 << 10
	// noContainer is in the claim of a flow file without content.
	noContainer = 0
)

// A claim locates content. Its size leaves out the checksums.
type claim struct {
	container      uint64
	position, size int64
}

func contentHeader(number uint64) []byte {
	return seal(contentMagic, binary.BigEndian.AppendUint64(nil, number))
}

func chunkChecksum(container uint64, position int64, chunk []byte) uint32 {
	var place [16]byte
	binary.BigEndian.PutUint64(place[:], container)
	binary.BigEndian.PutUint64(place[8:], uint64(position))
	return crc32.Update(crc32.Checksum(place[:], castagnoli), castagnoli, chunk)
}

// A claimReader returns only bytes that it has verified.
type claimReader struct {
	file afero.File
	path string
	// rest is the part of the claim that has not been loaded.
	rest           claim
	buffer, unread []byte
}

// openClaim opens the file at once, so that it may be freed under the reader.
func openClaim(files numberedFiles, c claim) (io.ReadCloser, error) {
	if c.container == noContainer {
		return io.NopCloser(strings.NewReader("")), nil
	}
	path := files.path(c.container)
	file, err := files.fs.Open(path)
	if err != nil {
		return nil, readFailure(path, err)
	}
	reader := &claimReader{file: file, path: path, rest: c, buffer: make([]byte, min(c.size, chunkBytes)+checksumBytes)}
	if err := reader.checkHeader(); err != nil {
		_ = file.Close()
		return nil, err
	}
	return reader, nil
}

func (r *claimReader) checkHeader() error {
	header := make([]byte, contentHeaderBytes)
	if err := durable.ReadAt(r.file, header, 0); err != nil {
		return readFailure(r.path, err)
	}
	if _, err := unseal(r.path, contentMagic, header); err != nil {
		return err
	}
	if !bytes.Equal(header, contentHeader(r.rest.container)) {
		return damaged(r.path, errors.New("it has the header of another content file"))
	}
	return nil
}

func (r *claimReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if err := r.load(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *claimReader) load() error {
	if r.rest.size == 0 {
		return io.EOF
	}
	size := min(r.rest.size, chunkBytes)
	stored := r.buffer[:size+checksumBytes]
	if err := durable.ReadAt(r.file, stored, r.rest.position); err != nil {
		return readFailure(r.path, err)
	}
	if chunkChecksum(r.rest.container, r.rest.position, stored[:size]) != trailer(stored) {
		return damaged(r.path, fmt.Errorf("the checksum of the chunk at byte %d is wrong", r.rest.position))
	}
	r.unread = stored[:size]
	r.rest.position += int64(len(stored))
	r.rest.size -= size
	return nil
}

func (r *claimReader) Close() error { return r.file.Close() }
