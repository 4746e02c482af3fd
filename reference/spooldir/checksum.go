package spooldir

import (
	"hash/crc32"
	"io"

	"github.com/shipwreck/shipwreck/reference/internal/lines"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A checksum is the CRC-32C of the first size bytes of a file's content.
type checksum struct {
	size int64
	sum  uint32
}

// extend takes in one more step of content, and stops at end.
func (c *checksum) extend(content io.ReadSeeker, end int64) error {
	hole := lines.HoleAt(content, c.size, end)
	data := make([]byte, min(end-c.size-hole, stepBytes))
	if _, err := content.Seek(c.size+hole, io.SeekStart); err != nil {
		return err
	}
	if _, err := io.ReadFull(content, data); err != nil {
		return err
	}
	c.size, c.sum = c.size+hole+int64(len(data)), update(c.sum, hole, data)
	return nil
}

// update adds NULs and then data to a sum. Each NUL multiplies the CRC's register
// by x⁸, so squaring gets across a hole of any size in a few dozen steps.
func update(sum uint32, nuls int64, data []byte) uint32 {
	const x8 = 1 << (31 - 8)
	register := ^sum
	for power := uint32(x8); nuls > 0; nuls, power = nuls>>1, multiply(power, power) {
		if nuls&1 != 0 {
			register = multiply(register, power)
		}
	}
	return crc32.Update(^register, castagnoli, data)
}

// multiply multiplies two polynomials modulo the CRC's. The top bit stands for x⁰.
func multiply(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b * (a >> 31)
		b = b>>1 ^ crc32.Castagnoli*(b&1)
	}
	return product
}
