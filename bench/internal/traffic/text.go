// Package traffic makes the lines that shippers and the stepped workloads are timed on,
// and audits what arrives.
//
// Every line starts with its number, and the rest follows from that. So an audit
// knows each line by identity and compares every byte, without keeping any.
//
// Its names may change from one release to the next.
package traffic

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"unicode"
)

// numberBytes is the length of a line's number, with the space after it.
const numberBytes = 11

// MostBytes is the largest backlog whose lines, however short, have numbers of 32 bits.
const MostBytes = 50_000_000_000

// A Text gives each line its body. It repeats only after about a megabyte, which is
// beyond the reach of gzip.
type Text struct {
	bodies [][]byte
	// bytes is the size of one line of each body, and longest that of the longest.
	bytes, longest int
}

func newText(bodies [][]byte) *Text {
	t := &Text{bodies: bodies}
	for _, body := range bodies {
		size := numberBytes + len(body) + 1
		t.bytes, t.longest = t.bytes+size, max(t.longest, size)
	}
	return t
}

// Plain is ASCII in the manner of a server's log, in lines of exactly size bytes with the LF.
func Plain(size int) *Text {
	return compose(size, strings.Fields(`level=info level=warn method=GET method=POST status=200 status=404
		path=/api/v2/orders path=/static/app.js user=# request=# bytes=# took=#ms shard=# "cache miss" retrying upstream`))
}

// Emoji is like Plain, but most of its bytes are in characters of three or four.
func Emoji(size int) *Text {
	return compose(size, strings.Fields("🚢💥🌊 ⚓🧭 👩🏽‍💻 🏴‍☠️ 🇳🇿🇯🇵 👨‍👩‍👧‍👦 🦑🐙🦀🐡 📦#📦 難破船 🔥🔥🔥"))
}

// compose puts a random number in the place of each # in a word.
func compose(size int, words []string) *Text {
	random := rand.New(rand.NewPCG(1, uint64(size)))
	room := size - numberBytes - 1
	bodies := make([][]byte, 1<<20/size+1)
	all := make([]byte, 0, len(bodies)*room)
	for i := range bodies {
		start := len(all)
		for {
			word := words[random.IntN(len(words))]
			if len(all)-start+len(word)+len("999999 ") >= room {
				break
			}
			before, after, numbered := strings.Cut(word, "#")
			all = append(all, before...)
			for n := 0; numbered && n < 6; n++ {
				all = append(all, byte('0'+random.IntN(10)))
			}
			all = append(append(all, after...), ' ')
		}
		for len(all)-start < room {
			all = append(all, "0123456789abcdef"[random.IntN(16)])
		}
		bodies[i] = all[start:]
	}
	return newText(bodies)
}

// Corpus is the given lines over and over. What shippers may change by their own
// account is taken out first: white space at the end, NULs and invalid UTF-8.
func Corpus(lines [][]byte) *Text {
	const replacement = "\uFFFD"
	bodies := make([][]byte, len(lines))
	for i, line := range lines {
		line = bytes.ReplaceAll(bytes.ToValidUTF8(line, []byte(replacement)), []byte{0}, []byte(replacement))
		bodies[i] = bytes.TrimRightFunc(line, unicode.IsSpace)
	}
	return newText(bodies)
}

// Longest is the size of the longest line, with its LF.
func (t *Text) Longest() int { return t.longest }

// linesIn is how many lines make about size bytes.
func (t *Text) linesIn(size int64) int {
	return int(float64(size) * float64(len(t.bodies)) / float64(t.bytes))
}

func (t *Text) body(number int) []byte { return t.bodies[uint32(number)%uint32(len(t.bodies))] }

// AppendLine appends a line and its LF.
func (t *Text) AppendLine(out []byte, number int) []byte {
	out = append(out, "0000000000 "...)
	for i, n := len(out)-2, number; n > 0; i, n = i-1, n/10 {
		out[i] = byte('0' + n%10)
	}
	return append(append(out, t.body(number)...), '\n')
}

// AppendLines appends the lines from first to before end.
func (t *Text) AppendLines(out []byte, first, end int) []byte {
	for number := first; number < end; number++ {
		out = t.AppendLine(out, number)
	}
	return out
}

// identify returns the number of the line that record is, byte for byte.
func (t *Text) identify(record []byte) (number int, whole bool) {
	if len(record) < numberBytes || record[numberBytes-1] != ' ' {
		return 0, false
	}
	for _, digit := range record[:numberBytes-1] {
		if digit -= '0'; digit > 9 {
			return 0, false
		}
		number = 10*number + int(digit)
	}
	return number, bytes.Equal(record[numberBytes:], t.body(number))
}
