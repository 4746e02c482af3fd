package wal

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A reader would hide a run that never passes, by going frame by frame.
func TestARunPassesWholeAndNoFlippedBitPassesInIt(t *testing.T) {
	segment, first := encodeSegmentHeader(formatVersion, 7, [saltSize]byte{1}, 0)
	end := first
	for i, batch := range [][][]byte{{[]byte("a")}, {nil, make([]byte, 130)}, nil, {[]byte("d")}} {
		frame := appendFrame(nil, batch)
		end.stamp(frame, end.position, int64(i))
		end.pass(frame)
		segment = append(segment, frame...)
	}
	scan := func(window []byte, below uint64) (frameRun, boundary) {
		s := scanner{boundary: first, limit: int64(len(window)), buffers: buffers{window: window}}
		return s.smallFrames(below), s.boundary
	}
	frames, reached := scan(segment, end.offset)
	assert.EqualValues(t, segment[segmentHeaderSize:], frames)
	end.scratch = reached.scratch
	assert.Equal(t, end, reached)
	_, reached = scan(segment, first.offset+2)
	assert.Equal(t, first.offset+1, reached.offset, "the second frame reaches past the end")

	for bit := 8 * segmentHeaderSize; bit < 8*len(segment); bit++ {
		flipped := slices.Clone(segment)
		flipped[bit/8] ^= 1 << (bit % 8)
		frames, reached := scan(flipped, end.offset)
		require.EqualValues(t, segmentHeaderSize+len(frames), reached.position)
		require.LessOrEqual(t, reached.position, int64(bit/8))
	}
}
