package lines_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/gen"
	"github.com/leanovate/gopter/prop"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/shipwreck/shipwreck/reference/internal/lines"
)

var encodings = []struct {
	name string
	encoding.Encoding
}{
	{"UTF-8", unicode.UTF8},
	{"UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"UTF-16BE", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
	{"UTF-32LE", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	{"GB18030", simplifiedchinese.GB18030},
	{"GBK", simplifiedchinese.GBK},
	{"Shift_JIS", japanese.ShiftJIS},
	{"ISO-8859-1", charmap.ISO8859_1},
	{"IBM037", charmap.CodePage037},
}

var (
	characters = []string{"\n", "\n", "\r", "\x00", "a", "1", "é", "上", "\u0a41", "👃", "\uFFFD"}
	prefixes   = []string{"\n1 stdout P ", "\n1 stdout F ", "\n1 stderr P ", "\n1 stderr F "}
	noise      = []string{"\xff", "\xe4\xb8", "\x81", "\xd8\xd8", "\xdc\xdc", "\x81\x30"}
)

// spell encodes the tokens that the encoding has. Noise goes in as it is.
func spell(enc encoding.Encoding, tokens []string) (file []byte, text string) {
	for _, token := range slices.Concat([]string{"\uFEFF"}, tokens) {
		if slices.Contains(noise, token) {
			file = append(file, token...)
		} else if spelt, err := enc.NewEncoder().String(token); err == nil {
			file, text = append(file, spelt...), text+token
		}
	}
	return file, strings.TrimPrefix(text, "\uFEFF")
}

func tokensOf(sets ...[]string) gopter.Gen {
	all := slices.Concat(sets...)
	return gen.SliceOf(gen.IntRange(0, len(all)-1).Map(func(i int) string { return all[i] }))
}

func check(t *testing.T, property gopter.Prop) {
	t.Helper()
	parameters := gopter.DefaultTestParametersWithSeed(1)
	parameters.MinSuccessfulTests, parameters.MaxSize = 150, 60
	properties := gopter.NewProperties(parameters)
	properties.Property(t.Name(), property)
	properties.TestingRun(t, gopter.NewFormatedReporter(false, 100, t.Output()))
}

// expected splits text the slow and obvious way.
func expected(text string, limit int) (records []string) {
	complete := strings.Split(text, "\n")
	for _, line := range complete[:len(complete)-1] {
		record := ""
		for _, r := range strings.TrimSuffix(strings.TrimLeft(line, "\x00"), "\r") {
			if len(record+string(r)) > limit {
				records, record = append(records, record), ""
			}
			record += string(r)
		}
		records = append(records, record)
	}
	return records
}

func TestValidTextComesOutAsItWentIn(t *testing.T) {
	for _, enc := range encodings {
		t.Run(enc.name, func(t *testing.T) {
			check(t, prop.ForAll(func(tokens []string, limit int, policy lines.DecodePolicy) string {
				file, text := spell(enc, append(tokens, "\n"))
				f := newTail(t, lines.Format{Encoding: enc.name, Decode: policy, MaxLine: limit})
				if err := f.read(string(file), false); err != nil || !slices.Equal(f.bodies, expected(text, limit)) {
					return fmt.Sprintf("%q gave %q, %v", text, f.bodies, err)
				}
				return ""
			}, tokensOf(characters), gen.IntRange(4, 20), gen.OneConstOf(lines.DecodePolicy(""), lines.Fail, lines.Replace, lines.Ignore)))
		})
	}
}

// A trickle returns at most a few bytes from each read.
type trickle struct {
	*bytes.Reader
	most int
}

func (r trickle) Read(into []byte) (int, error) { return r.Reader.Read(into[:min(len(into), r.most)]) }

// readInSteps lets the file grow by step bytes at a time, and restarts each time.
func readInSteps(t *testing.T, format lines.Format, file []byte, step int) (*tail, error) {
	t.Helper()
	f := newTail(t, format)
	for size := 0; size < len(file); size += step {
		// A bad record stops every read until the last, which reports it.
		_ = f.drain(trickle{bytes.NewReader(file[:size]), step%3 + 1}, lines.Request{Size: int64(size), Records: step % 3, Hold: step%2 == 0})
		stored, err := f.cursor.AppendBinary(nil)
		require.NoError(t, err)
		f.cursor = lines.Cursor{}
		require.NoError(t, f.cursor.UnmarshalBinary(stored))
	}
	return f, f.read(string(file), true)
}

func TestRecordsDoNotDependOnWhereTheBytesAreCut(t *testing.T) {
	for _, enc := range encodings {
		t.Run(enc.name, func(t *testing.T) {
			check(t, prop.ForAll(func(tokens []string, limit, step int, policy lines.DecodePolicy, cri, multiline bool) string {
				format := lines.Format{Encoding: enc.name, Decode: policy, MaxLine: limit, CRI: cri}
				if format.Validate() != nil {
					format.CRI = false
				}
				if multiline {
					format.Multiline = dated
				}
				file, _ := spell(enc, tokens)
				whole := newTail(t, format)
				wholeErr := whole.read(string(file), true)
				cut, cutErr := readInSteps(t, format, file, step)
				tooLong := slices.ContainsFunc(whole.bodies, func(body string) bool { return len(body) > limit })
				if tooLong || !slices.Equal(whole.bodies, cut.bodies) || !slices.Equal(whole.offsets, cut.offsets) ||
					fmt.Sprint(wholeErr) != fmt.Sprint(cutErr) {
					return fmt.Sprintf("%q gave %q, %v at once and %q, %v in steps", file, whole.bodies, wholeErr, cut.bodies, cutErr)
				}
				return ""
			}, tokensOf(characters, characters, characters, prefixes, noise), gen.IntRange(4, 20), gen.IntRange(1, 5),
				gen.OneConstOf(lines.DecodePolicy(""), lines.Fail, lines.Replace, lines.Ignore), gen.Bool(), gen.Bool()))
		})
	}
}

func TestHolesChangeNoRecord(t *testing.T) {
	for _, enc := range encodings {
		t.Run(enc.name, func(t *testing.T) {
			text := slices.DeleteFunc(slices.Clone(characters), func(char string) bool { return char == "\x00" })
			check(t, prop.ForAll(func(tokens []string, limit, step int, policy lines.DecodePolicy, cri, multiline bool) string {
				format := lines.Format{Encoding: enc.name, Decode: policy, MaxLine: limit, CRI: cri}
				if format.Validate() != nil {
					format.CRI = false
				}
				if multiline {
					format.Multiline = dated
				}
				holed, _ := spell(enc, tokens)
				solid, _ := spell(enc, slices.DeleteFunc(slices.Clone(tokens), func(token string) bool { return token == hole }))
				want := newTail(t, format)
				require.NoError(t, want.read(string(solid), true))
				got, err := readInSteps(t, format, holed, step)
				skipped := 0
				for _, span := range got.skipped {
					skipped += int(span.Size)
				}
				if err != nil || !slices.Equal(want.bodies, got.bodies) || skipped != len(holed)-len(solid) {
					return fmt.Sprintf("%q gave %q, %v, %v, not %q", solid, got.bodies, got.skipped, err, want.bodies)
				}
				return ""
			}, tokensOf(text, prefixes, []string{hole, hole}), gen.IntRange(4, 20), gen.IntRange(200, 900),
				gen.OneConstOf(lines.DecodePolicy(""), lines.Fail, lines.Replace), gen.Bool(), gen.Bool()))
		})
	}
}

func TestRecordsDoNotDependOnHowManyChunksOneReadTakes(t *testing.T) {
	const batch = 1 << 20
	parts := []string{
		strings.Repeat("an ordinary line\r\n\n", 20_000), strings.Repeat("🚢", 100_000), strings.Repeat("\x00", 700_000), "\x00\x00", "half", "\n",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 12 {
		var file strings.Builder
		for range 8 {
			file.WriteString(parts[random.IntN(len(parts))])
		}
		format := lines.Format{MaxLine: []int{0, 1000}[round%2], Decode: []lines.DecodePolicy{lines.Keep, lines.Replace}[round/2%2]}
		one, many := newTail(t, format), newTail(t, format)
		require.NoError(t, one.read(file.String(), false))
		require.NoError(t, many.drain(strings.NewReader(file.String()), lines.Request{Size: int64(file.Len()), Bytes: batch}))
		require.True(t, slices.Equal(one.bodies, many.bodies) && slices.Equal(one.offsets, many.offsets), "round %d", round)
		require.Equal(t, one.cursor.Offset, many.cursor.Offset)
		require.LessOrEqual(t, many.peak, one.peak+2*batch)
	}
}
