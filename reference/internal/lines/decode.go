package lines

import (
	"bytes"
	"errors"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// maxGrowth is the most bytes of UTF-8 that one source byte decodes to.
const maxGrowth = 3

// A piece is the part of a line that fits one record.
type piece struct {
	body []byte
	// used counts source bytes. It is 0 when the line is incomplete and within
	// the limit, or when it is complete and empty.
	used int
}

// sourceLimit is the most source bytes that one piece takes. Only ignored bytes
// reach it, since no encoding spends more than four bytes on a byte of output.
func (r *Reader) sourceLimit() int { return utf8.UTFMax*r.format.MaxLine + 4096 }

// cut decodes the first piece of text, which is all or the start of a line that
// begins at the given offset. The body may alias text.
func (r *Reader) cut(text []byte, complete bool, offset int64) (piece, error) {
	limit := r.format.MaxLine
	switch {
	case r.policy == Keep && len(text) > limit:
		n := cutUTF8(text, limit)
		return piece{text[:n:n], n}, nil
	case r.policy == Keep && !complete, !complete && len(text)*maxGrowth <= limit:
		return piece{}, nil
	case r.charset.decoder != nil:
		if p, ok := r.cutAtOnce(text, complete); ok {
			return p, nil
		}
	case r.policy == Keep, complete && len(text) <= limit && utf8.Valid(text):
		return piece{slices.Clip(text), len(text)}, nil
	}
	return r.cutByCharacter(text, complete, offset)
}

// cutAtOnce lets the decoder fill a whole record. The decoder replaces what is
// invalid, so under other policies its output counts only when it is clean.
func (r *Reader) cutAtOnce(text []byte, complete bool) (p piece, ok bool) {
	start, room := len(r.decoded), min(r.format.MaxLine, len(text)*maxGrowth)
	r.decoded = slices.Grow(r.decoded, room)
	body := r.decoded[start : start+room]
	written, used, err := r.charset.decoder.Transform(body, text, complete)
	body = body[:written:written]
	full := errors.Is(err, transform.ErrShortDst)
	switch {
	case r.policy != Replace && (full || bytes.Contains(body, []byte(replacement))):
		return piece{}, false
	case !full && !complete:
		return piece{}, true
	case !full && err != nil, full && used == 0:
		return piece{}, false
	}
	r.decoded = r.decoded[:start+written]
	return piece{body, used}, true
}

func (r *Reader) cutByCharacter(text []byte, complete bool, offset int64) (piece, error) {
	start, used, full := len(r.decoded), 0, false
	for used < len(text) && !full {
		char, size, valid := r.charset.next(r.scratch[:], text[used:], complete)
		if size == 0 {
			break
		}
		if !valid {
			switch r.policy {
			case Fail:
				r.decoded = r.decoded[:start]
				return piece{}, &DecodeError{Encoding: r.charset.name, Offset: offset}
			case Ignore:
				char = nil
			default:
				char = append(r.scratch[:0], replacement...)
			}
		}
		full = len(r.decoded)-start+len(char) > r.format.MaxLine || used >= r.sourceLimit()
		if !full || used == 0 {
			r.decoded = append(r.decoded, char...)
			used += size
		}
	}
	if !full && !complete {
		r.decoded = r.decoded[:start]
		return piece{}, nil
	}
	return piece{slices.Clip(r.decoded[start:]), used}, nil
}

// retain copies body to where it stays valid until Reset.
func (r *Reader) retain(body []byte) []byte {
	start := len(r.decoded)
	r.decoded = append(r.decoded, body...)
	return slices.Clip(r.decoded[start:])
}
