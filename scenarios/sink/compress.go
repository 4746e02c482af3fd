package sink

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
)

// A decompression gets the packed bytes, and a reader of them which it has to leave empty.
type decompression func(*conn, []byte, *bytes.Reader) (io.Reader, error)

// compressions has each name that senders use, in HTTP's Content-Encoding and elsewhere.
var compressions = map[string]decompression{
	"gzip": openGzip, "x-gzip": openGzip,
	"zlib": openZlib, "deflate": openDeflate,
	"snappy": openSnappy, "x-snappy-framed": openSnappy,
	"zstd": openZstd,
}

// decompressors are used again for the next message, since each takes much memory.
type decompressors struct {
	gzip gzip.Reader
	zlib io.ReadCloser
	zstd *zstd.Decoder
}

func checkCompression(name string) error {
	if compressions[name] != nil {
		return nil
	}
	return unusableError{fmt.Errorf("the compression %.20q is none of %s", name, strings.Join(slices.Sorted(maps.Keys(compressions)), ", "))}
}

// inflate decompresses into the connection's buffer, so packed must lie elsewhere.
func (c *conn) inflate(compression string, packed []byte) ([]byte, error) {
	if err := checkCompression(compression); err != nil || len(packed) == 0 {
		return nil, err
	}
	return c.inflateWith(compression, compressions[compression], packed)
}

func (c *conn) inflateWith(compression string, open decompression, packed []byte) ([]byte, error) {
	source := bytes.NewReader(packed)
	r, err := open(c, packed, source)
	if err == nil {
		c.inflated, err = appendAll(c.inflated[:0], countingReader{c, &c.inflatedBytes, r})
	}
	if err == nil && source.Len() > 0 {
		err = errors.New("something follows the compressed data")
	}
	if err != nil {
		return nil, fmt.Errorf("inflating %s: %w", compression, err)
	}
	return c.inflated, nil
}

func openGzip(c *conn, _ []byte, source *bytes.Reader) (io.Reader, error) {
	return &c.gzip, c.gzip.Reset(source)
}

func openZlib(c *conn, _ []byte, source *bytes.Reader) (_ io.Reader, err error) {
	if used, ok := c.zlib.(zlib.Resetter); ok {
		return c.zlib, used.Reset(source, nil)
	}
	c.zlib, err = zlib.NewReader(source)
	return c.zlib, err
}

// openDeflate takes zlib, which is what HTTP means by the name, or the bare stream
// that RFC 9110 warns some senders mean.
func openDeflate(c *conn, packed []byte, source *bytes.Reader) (io.Reader, error) {
	r, err := openZlib(c, packed, source)
	if errors.Is(err, zlib.ErrHeader) {
		source.Reset(packed)
		return flate.NewReader(source), nil
	}
	return r, err
}

// openSnappy takes a block or a stream of frames, since senders use one name for both.
func openSnappy(_ *conn, packed []byte, source *bytes.Reader) (io.Reader, error) {
	if bytes.HasPrefix(packed, []byte("\xff\x06\x00\x00sNaPpY")) {
		return snappy.NewReader(source), nil
	}
	source.Reset(nil)
	block, err := decodeSnappyBlock(packed)
	return bytes.NewReader(block), err
}

func decodeSnappyBlock(packed []byte) ([]byte, error) {
	// A block is inflated at once, to the size that it declares. No three bytes stand for more than 64.
	switch size, err := snappy.DecodedLen(packed); {
	case err != nil || size/64 > len(packed)/3:
		return nil, snappy.ErrCorrupt
	case size > maxMessageBytes:
		return nil, errTooLarge
	}
	return snappy.Decode(nil, packed)
}

func openZstd(c *conn, _ []byte, source *bytes.Reader) (_ io.Reader, err error) {
	if c.zstd == nil {
		// This starts no goroutine, so it needs no Close. The window is the most that the zstd program takes.
		if c.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20)); err != nil {
			return nil, err
		}
	}
	return c.zstd, c.zstd.Reset(source)
}
