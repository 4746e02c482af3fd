package identity

import (
	"fmt"
	"hash/crc32"
	"io"
)

// MaxDigest is the most bytes that a digest covers, and so bounds what checking one costs.
const MaxDigest = 4 << 20

// A Digest is a checksum of all the first End bytes of a file. It sees a change
// that a [Fingerprint] is blind to, at the price of reading them again. The zero
// value matches every file.
type Digest struct {
	End int64
	Sum uint32
}

// Extend returns the digest that also covers data, if that lies at its end.
func (d Digest) Extend(offset int64, data []byte) Digest {
	if offset != d.End {
		return d
	}
	data = data[:min(int64(len(data)), MaxDigest-d.End)]
	return Digest{End: d.End + int64(len(data)), Sum: crc32.Update(d.Sum, castagnoli, data)}
}

// Matches reports whether src starts with the bytes that d stands for.
func (d Digest) Matches(src io.ReadSeeker) (bool, error) {
	if d.End == 0 {
		return true, nil
	}
	hash := crc32.New(castagnoli)
	_, err := src.Seek(0, io.SeekStart)
	if err == nil {
		_, err = io.Copy(hash, io.LimitReader(src, d.End))
	}
	if err != nil {
		return false, fmt.Errorf("summing the first %d bytes: %w", d.End, err)
	}
	return hash.Sum32() == d.Sum, nil
}
