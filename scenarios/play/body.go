package play

import (
	"slices"
	"unicode/utf8"
)

// FromCorpus gives the body of the next plain record. The corpus must not be empty.
func (r *Interpreter) FromCorpus() []byte {
	r.result.CorpusUsed++
	return r.Corpus[(r.result.CorpusUsed-1)%len(r.Corpus)]
}

// Fill pads the body that is to[start:] to size, with text that has no period, so that no
// part of one record can pass for a part of another.
func Fill(to []byte, start, size, variety int, emoji bool) []byte {
	end := start + size
	if len(to) >= end {
		return to
	}
	if to = slices.Grow(to, end-len(to)); len(to) > start && len(to) < end-1 {
		to = append(to, ' ')
	}
	state := uint64(variety)
	next := func() uint32 {
		state = state*6364136223846793005 + 1442695040888963407
		return uint32(state >> 40)
	}
	const faces, firstFace = 64, 0x1F600
	for emoji && end-len(to) >= utf8.UTFMax {
		to = utf8.AppendRune(to, rune(firstFace+next()%faces))
	}
	letters := to[len(to):end]
	for i := range letters {
		letters[i] = byte('a' + next()%26)
	}
	return to[:end]
}
