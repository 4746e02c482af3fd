package lines_test

import (
	"bytes"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/shipwreck/shipwreck/reference/internal/lines"
)

// A tail reads one file as a source would.
type tail struct {
	reader  *lines.Reader
	cursor  lines.Cursor
	bodies  []string
	offsets []int64
	skipped []lines.Span
	// peak is the most that the reader has had buffered.
	peak int
	last lines.Result
}

func newTail(tb testing.TB, format lines.Format) *tail {
	tb.Helper()
	reader, err := lines.NewReader(format)
	require.NoError(tb, err)
	return &tail{reader: reader}
}

func (f *tail) drain(src io.ReadSeeker, request lines.Request) (err error) {
	for more := true; more && err == nil; more = f.last.More {
		f.reader.Reset()
		f.last, err = f.reader.Read(src, f.cursor, request)
		f.cursor, f.peak = f.last.Cursor, max(f.peak, f.reader.Buffered())
		f.skipped = append(f.skipped, f.last.Skipped...)
		for _, record := range f.last.Records {
			f.bodies, f.offsets = append(f.bodies, string(record.Body)), append(f.offsets, record.Offset)
		}
	}
	return err
}

func (f *tail) read(text string, finished bool) error {
	return f.drain(strings.NewReader(text), lines.Request{Size: int64(len(text)), Finished: finished})
}

var hole = strings.Repeat("\x00", 512)

var dated = regexp.MustCompile(`^\d`)

func TestRecords(t *testing.T) {
	type format = lines.Format
	for name, c := range map[string]struct {
		format format
		file   string
		// growing is what a growing file gives, and rest what finishing it adds.
		growing, rest []string
	}{
		"empty lines":             {format{}, "a\n\n\r\nb", []string{"a", "", ""}, []string{"b"}},
		"one CR is dropped":       {format{}, "a\r\r\nb\rc\nd\r", []string{"a\r", "b\rc"}, []string{"d\r"}},
		"only a leading BOM":      {format{}, "\uFEFFa\n\uFEFFb\n", []string{"a", "\uFEFFb"}, nil},
		"a BOM alone":             {format{}, "\uFEFF", nil, nil},
		"NULs":                    {format{}, "\x00\x00a\x00b\x00\n\x00\n\x00\x00", []string{"a\x00b\x00", ""}, nil},
		"exactly at the limit":    {format{MaxLine: 4}, "abcd\nefgh\r\nijkl", []string{"abcd", "efgh"}, []string{"ijkl"}},
		"twice the limit":         {format{MaxLine: 4}, "abcdefgh\n", []string{"abcd", "efgh"}, nil},
		"limit inside an emoji":   {format{MaxLine: 4}, "abc👃z\n", []string{"abc", "👃", "z"}, nil},
		"NULs after a split":      {format{MaxLine: 4}, "abcd\x00\x00e\nf\x00\x00\x00\x00", []string{"abcd", "\x00\x00e"}, []string{"f\x00\x00\x00", "\x00"}},
		"keep":                    {format{}, "a\xe1b\n\xf0\x9f", []string{"a\xe1b"}, []string{"\xf0\x9f"}},
		"replace":                 {format{Decode: lines.Replace}, "a\xe1b\n\xf0\x9f", []string{"a\uFFFDb"}, []string{"\uFFFD"}},
		"ignore":                  {format{Decode: lines.Ignore}, "a\xe1\uFFFD\n\xff\nb\xf0", []string{"a\uFFFD", ""}, []string{"b"}},
		"ignored past a limit":    {format{Decode: lines.Ignore, MaxLine: 4}, "abcd\xff\xff\n", []string{"abcd"}, nil},
		"UTF-16 by its BOM":       {format{Encoding: "utf-16"}, "\xff\xfea\x00\r\x00\n\x00b", []string{"a"}, []string{"\uFFFD"}},
		"a BOM against the name":  {format{Encoding: "utf-16be"}, "\xff\xfea\x00\n\x00", []string{"a"}, nil},
		"the same in UTF-32":      {format{Encoding: "utf-32le"}, "\x00\x00\xfe\xff\x00\x00\x00a\x00\x00\x00\n", []string{"a"}, nil},
		"UTF-16 without one":      {format{Encoding: "UTF-16"}, "\x00a\x00\n", []string{"a"}, nil},
		"an LF across units":      {format{Encoding: "utf-16le"}, "A\x0a\x00\x4e\n\x00", []string{"\u0a41一"}, nil},
		"a lone surrogate":        {format{Encoding: "utf-16be", Decode: lines.Ignore}, "\xd8\x3d\xff\xfd\x00\n", []string{"\uFFFD"}, nil},
		"UTF-32 by its BOM":       {format{Encoding: "utf-32"}, "\xff\xfe\x00\x00C\xf4\x01\x00\n\x00\x00\x00", []string{"👃"}, nil},
		"a mark by default":       {format{}, "\xff\xfea\x00\r\x00\n\x00\x00\xd8", []string{"a"}, []string{"\uFFFD"}},
		"a big-endian mark":       {format{}, "\xfe\xff\x00a\x00\n", []string{"a"}, nil},
		"a UTF-32 mark":           {format{}, "\xff\xfe\x00\x00a\x00\x00\x00\n\x00\x00\x00", []string{"a"}, nil},
		"a mark against GBK":      {format{Encoding: "GBK"}, "\uFEFF上\n", []string{"上"}, nil},
		"a mark and a hole":       {format{}, "\xff\xfe" + hole + "a\x00\n\x00", []string{"a"}, nil},
		"half a mark":             {format{}, "\xff", nil, []string{"\xff"}},
		"holes in a line":         {format{}, "a" + hole + "b" + hole + "\nc" + hole, []string{"ab"}, []string{"c"}},
		"too few NULs for a hole": {format{}, "a" + hole[1:] + "b\n", []string{"a" + hole[1:] + "b"}, nil},
		"a hole in a character":   {format{Decode: lines.Fail, MaxLine: 4}, "abc\xe4" + hole + "\xb8\x8a\n", []string{"abc", "上"}, nil},
		"a hole in a CRI prefix":  {format{CRI: true}, "1 std" + hole + "out F a" + hole + "b\n", []string{"ab"}, nil},
		"Latin-1 grows":           {format{Encoding: "latin1", MaxLine: 4}, "\xe9\xe9\xe9\n", []string{"éé", "é"}, nil},
		"multiline":               {format{Multiline: dated}, "x\n y\n1\n a\n\n2\n b\n", []string{"x\n y", "1\n a\n"}, []string{"2\n b"}},
		"multiline is limited":    {format{Multiline: dated, MaxLine: 4}, "1ab\n2abc3\nd\n4\n", []string{"1ab", "2abc", "3\nd"}, []string{"4"}},
		"CRI streams": {
			format{CRI: true}, "1 stdout P a\n2 stderr F x\n3 stdout P:t  b\n4 stdout F c\r\n5 stdout F\nplain\n6 stderr P y\n",
			[]string{"x", "a bc", "", "plain"}, []string{"y"},
		},
		"CRI joins, then decodes": {format{CRI: true, Decode: lines.Fail}, "1 stdout P \xe4\n2 stdout F \xb8\x8a\n", []string{"上"}, nil},
		"CRI is limited":          {format{CRI: true, MaxLine: 4}, "1 stdout P abc\n2 stdout P defgh\n3 stdout F \n", []string{"abcd", "efgh"}, nil},
		"Docker streams": {
			format{Docker: true}, entry("a", "stdout") + entry(`x\n`, "stderr") + entry(`\u003c\"\\n\r\n`, "stdout") + entry(`\n`, "stdout") + entry("y", "stderr"),
			[]string{"x", `a<"\n`, ""}, []string{"y"},
		},
		"Docker's attrs": {
			format{Docker: true}, `{"log":"a\n","stream":"stderr","attrs":{"log":"b","stream":"c"},"time":"1"}` + "\n", []string{"a"}, nil,
		},
		"lines that are not Docker's": {
			format{Docker: true}, `{"log":"torn` + entry(`a\n`, "stdout") + `{"stream":"stdout"}` + "\n" + `{"log":"b"}` + "\n" + entry("\xff", "stdout"),
			[]string{`{"log":"torn{"log":"a\n","stream":"stdout"}`, `{"stream":"stdout"}`, `{"log":"b"}`, "{\"log\":\"\xff\",\"stream\":\"stdout\"}"}, nil,
		},
		"Docker is limited": {format{Docker: true, MaxLine: 4}, entry("abc", "stdout") + entry(`defgh\n`, "stdout"), []string{"abcd", "efgh"}, nil},
		"both forms":        {format{Docker: true, CRI: true}, entry(`1 stdout F a\n`, "stdout") + "1 stdout F b\n", []string{"1 stdout F a", "b"}, nil},
		"CRI and multiline": {
			format{CRI: true, Multiline: dated}, "1 stdout F 1\n2 stderr F 2\n3 stdout F a\n4 stdout F 3\n",
			[]string{"1\na"}, []string{"3", "2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newTail(t, c.format)
			require.NoError(t, f.read(c.file, false))
			assert.Equal(t, c.growing, f.bodies)

			f.bodies = nil
			require.NoError(t, f.read(c.file, true))
			assert.Equal(t, c.rest, f.bodies)
			assert.EqualValues(t, len(c.file), f.cursor.Delivered())
		})
	}
}

func TestOffsetsCountSourceBytes(t *testing.T) {
	f := newTail(t, lines.Format{Encoding: "UTF-16BE", MaxLine: 4})
	require.NoError(t, f.read("\xfe\xff\x4e\x0a\x6d\x77\x00\n\x00\x00\x00a\x00\n", false))
	assert.Equal(t, []string{"上", "海", "a"}, f.bodies)
	assert.Equal(t, []int64{2, 4, 10}, f.offsets)
}

func TestFailStopsBeforeTheBadRecord(t *testing.T) {
	for name, c := range map[string]struct {
		format    lines.Format
		good, bad string
	}{
		"a bad byte":         {lines.Format{}, "a\n", "b\xff\nc\n"},
		"half a character":   {lines.Format{}, "a\n", "b\xe4\xb8"},
		"half a code unit":   {lines.Format{Encoding: "UTF-16LE"}, "a\x00\n\x00", "b"},
		"a bad GBK trail":    {lines.Format{Encoding: "GBK"}, "a\n", "\xc9 \n"},
		"a bad CRI fragment": {lines.Format{CRI: true}, "1 stdout F a\n", "2 stdout F \xff\n"},
	} {
		t.Run(name, func(t *testing.T) {
			c.format.Decode = lines.Fail
			f := newTail(t, c.format)
			for range 2 {
				var bad *lines.DecodeError
				require.ErrorAs(t, f.read(c.good+c.bad, true), &bad)
				assert.EqualValues(t, len(c.good), bad.Offset)
				assert.EqualValues(t, len(c.good), f.cursor.Offset)
				assert.Equal(t, []string{"a"}, f.bodies)
			}
		})
	}
}

func TestValidateNamesTheCause(t *testing.T) {
	for cause, format := range map[string]lines.Format{
		`unknown encoding "utf-9"`: {Encoding: "utf-9"},
		"is not supported":         {Encoding: "UTF-7"},
		"shift states":             {Encoding: "ISO-2022-JP"},
		`decode policy "skip"`:     {Decode: "skip"},
		"needs UTF-8":              {Encoding: "GBK", Decode: lines.Keep},
		"below 4 bytes":            {MaxLine: 3},
		"is above":                 {MaxLine: 1 << 30},
		"is negative":              {MultilineWait: -1},
		"Docker log cannot":        {Encoding: "GBK", Docker: true},
		"CRI log cannot":           {Encoding: "UTF-16", CRI: true},
	} {
		assert.ErrorContains(t, format.Validate(), cause)
	}
}

// A run is a file of one byte many times over, between two strings.
type run struct {
	before string
	filler byte
	count  int64
	after  string
}

func (r run) size() int64 { return int64(len(r.before)+len(r.after)) + r.count }

func (r run) open() io.ReadSeeker { return io.NewSectionReader(r, 0, r.size()) }

func (r run) ReadAt(into []byte, offset int64) (int, error) {
	copy(into, bytes.Repeat([]byte{r.filler}, len(into)))
	copy(into, r.before[min(offset, int64(len(r.before))):])
	if at := r.size() - int64(len(r.after)) - offset; at < int64(len(into)) {
		copy(into[max(at, 0):], r.after[max(-at, 0):])
	}
	return len(into), nil
}

func TestLongRunsTakeBoundedMemory(t *testing.T) {
	const count, limit = 8 << 20, 64 << 10
	for name, c := range map[string]struct {
		format lines.Format
		file   run
		output int
	}{
		"a hole":             {lines.Format{}, run{"a\n", 0, count, "b\n"}, 2},
		"a hole after a BOM": {lines.Format{}, run{"\uFEFF", 0, count, "b\n"}, 1},
		"a hole in a line":   {lines.Format{}, run{"a", 0, count, "b\n"}, 2},
		"a long line":        {lines.Format{}, run{"", 'x', count, "\n"}, count},
		"a long JSON line":   {lines.Format{Docker: true}, run{`{"log":"`, 'x', count - 8, "\n"}, count},
		"a long CRI line":    {lines.Format{CRI: true}, run{"1 stdout F ", 'x', count, "\n"}, count},
		"ignored bytes":      {lines.Format{Decode: lines.Ignore}, run{"a", 0xff, count / 4, "b\n"}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			c.format.MaxLine = limit
			f := newTail(t, c.format)
			require.NoError(t, f.drain(c.file.open(), lines.Request{Size: c.file.size()}))
			assert.Len(t, strings.Join(f.bodies, ""), c.output)
			assert.NotContains(t, f.bodies, "")
			assert.Equal(t, c.file.size(), f.cursor.Offset)
			assert.Less(t, f.peak, 2<<20)
		})
	}
}

func TestNULsAtTheEndAreReadAgain(t *testing.T) {
	for _, count := range []int64{2, 1 << 20} {
		f, file := newTail(t, lines.Format{}), run{"a\n", 0, count, ""}
		require.NoError(t, f.drain(file.open(), lines.Request{Size: file.size()}))
		assert.Positive(t, f.last.Room)

		file = run{"a\nb\n", 0, count - 2, ""}
		require.NoError(t, f.drain(file.open(), lines.Request{Size: file.size()}))
		assert.Equal(t, []string{"a", "b"}, f.bodies)
	}
}

func TestAFileThatShrankMovesNothing(t *testing.T) {
	f := newTail(t, lines.Format{})
	require.ErrorIs(t, f.drain(strings.NewReader("a\nb"), lines.Request{Size: 9, Finished: true}), io.ErrUnexpectedEOF)
	assert.Empty(t, f.bodies)
	assert.Zero(t, f.cursor)
}

func TestFlushLeavesTheOldCursorUsable(t *testing.T) {
	f := newTail(t, lines.Format{Multiline: dated})
	require.NoError(t, f.read("1\n2\n a\n", false))
	assert.EqualValues(t, 2, f.cursor.Delivered())

	records, flushed := f.reader.Flush(f.cursor)
	require.Len(t, records, 1)
	assert.Equal(t, "2\n a", string(records[0].Body))
	assert.False(t, flushed.HoldsGroup())

	require.NoError(t, f.read("1\n2\n a\n b\n", true))
	assert.Equal(t, []string{"1", "2\n a\n b"}, f.bodies)
}

func TestHeldRecordsSurviveAChangeOfFormat(t *testing.T) {
	const file = "1 stdout F 1\n2 stderr P a\n"
	before, after := newTail(t, lines.Format{CRI: true, Multiline: dated}), newTail(t, lines.Format{})
	require.NoError(t, before.read(file, false))
	after.cursor = before.cursor
	require.NoError(t, after.read(file+"b\n", false))
	assert.Equal(t, []string{"1", "a", "b"}, after.bodies)
}

func TestHandOverJoinsAcrossFiles(t *testing.T) {
	old, next := newTail(t, lines.Format{CRI: true}), newTail(t, lines.Format{CRI: true})
	require.NoError(t, old.read("1 stdout P ab\n", false))
	assert.True(t, old.cursor.HoldsFragments())

	old.cursor, next.cursor = lines.HandOver(old.cursor, next.cursor)
	require.NoError(t, next.read("2 stdout F c\n", false))
	assert.Equal(t, []string{"abc"}, next.bodies)
	assert.False(t, old.cursor.HoldsFragments())
}

func TestLineStart(t *testing.T) {
	file := "\xff\xfea\x00\n\x00" + strings.Repeat("A\x0a\x00\x4e", 2000) + "\n\x00"
	f := newTail(t, lines.Format{Encoding: "UTF-16"})
	for offset, want := range map[int64]int64{0: 0, 5: 0, 6: 6, 8005: 6, 8008: 8008} {
		cursor, err := f.reader.LineStart(strings.NewReader(file), offset)
		require.NoError(t, err)
		assert.Equal(t, want, cursor.Offset, "from %d", offset)
		if want == 8008 {
			f.cursor = cursor
		}
	}
	require.NoError(t, f.read(file+"b\x00\n\x00", false))
	assert.Equal(t, []string{"b"}, f.bodies, "the byte order is known")
}

func TestAMarkIsFoundHoweverItArrives(t *testing.T) {
	const text = "上海\n\n👃 two\n"
	for _, enc := range []encoding.Encoding{
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), utf32.UTF32(utf32.BigEndian, utf32.UseBOM), unicode.UTF8BOM,
	} {
		for _, text := range []string{text, "\n" + text} {
			file, err := enc.NewEncoder().Bytes([]byte(text))
			require.NoError(t, err)
			f, err := readInSteps(t, lines.Format{}, file, 1)
			require.NoError(t, err)
			assert.Equal(t, text, strings.Join(f.bodies, "\n")+"\n", "%q", file)
		}
	}
}

func TestAVersion1CursorGoesOnInTheMarkedEncoding(t *testing.T) {
	const file = "\xff\xfea\x00\n\x00b\x00\n\x00"
	for name, c := range map[string]struct {
		format lines.Format
		stored string
		want   []string
	}{
		"read as UTF-8, so inside a code unit": {lines.Format{}, "\x01\x05\x00\x00\x00", []string{"b"}},
		"the opposite byte order":              {lines.Format{Encoding: "UTF-16"}, "\x01\x06\x01\x00\x00", []string{"b"}},
		"with a multiline record": {
			lines.Format{Encoding: "UTF-16", Multiline: dated},
			"\x01\x06\x01\x00\x01\x00\x00" + strings.Repeat("\x00", 12) + "\x01\x00\x02\x01a" + strings.Repeat("\x00", 8), []string{"a\nb"},
		},
	} {
		f := newTail(t, c.format)
		require.NoError(t, f.cursor.UnmarshalBinary([]byte(c.stored)), name)
		require.NoError(t, f.read(file, true), name)
		assert.Equal(t, c.want, f.bodies, name)
	}
}

func TestEndGivesAllThatIsHeld(t *testing.T) {
	const file = "1 stdout F 1\n2 stdout P  a\n3 stdout P b"
	f := newTail(t, lines.Format{CRI: true, Multiline: dated})
	require.NoError(t, f.drain(strings.NewReader(file), lines.Request{Size: int64(len(file)), Hold: true}))
	require.Empty(t, f.bodies)

	records, err := f.reader.End(f.cursor)
	require.NoError(t, err)
	require.Len(t, records, 1)
	assert.Equal(t, "1\n ab", string(records[0].Body))
}

func TestContinueAfterALastLineWithNoLF(t *testing.T) {
	for more, want := range map[string][]string{"\nc\n": {"c"}, "\r\nc\n": {"c"}, "c\n": {"bc"}} {
		f, file := newTail(t, lines.Format{}), "a\nb"+more
		require.NoError(t, f.read("a\nb", true))
		cursor, err := f.reader.Continue(strings.NewReader(file), f.cursor, int64(len(file)))
		require.NoError(t, err)
		f.cursor, f.bodies = cursor, nil
		require.NoError(t, f.read(file, true))
		assert.Equal(t, want, f.bodies, "%q", more)
	}
}

func TestADamagedCursorIsRefused(t *testing.T) {
	f := newTail(t, lines.Format{CRI: true})
	require.NoError(t, f.read("1 stdout P ab\n", false))
	stored, err := f.cursor.AppendBinary(nil)
	require.NoError(t, err)
	for n := range stored {
		assert.Error(t, new(lines.Cursor).UnmarshalBinary(stored[:n]), "%d bytes", n)
	}
}

func TestUTF8AllocatesNothing(t *testing.T) {
	file := strings.NewReader(strings.Repeat("上海 a line of an ordinary log\n", 5000))
	for _, policy := range []lines.DecodePolicy{lines.Keep, lines.Replace} {
		reader := newTail(t, lines.Format{Decode: policy}).reader
		var result lines.Result
		assert.Zero(t, testing.AllocsPerRun(5, func() {
			reader.Reset()
			result, _ = reader.Read(file, lines.Cursor{}, lines.Request{Size: file.Size()})
		}), policy)
		assert.Len(t, result.Records, 5000)
	}
}
