package fuzz_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/spooldir"
	"github.com/shipwreck/shipwreck/reference/taildir"
)

const (
	sourceDir  = "/logs"
	sourceFile = sourceDir + "/app.log"
)

// FuzzLines puts one file through a source twice: at once, and with writes, reads,
// batches and restarts wherever cuts says. Both must give what lineModel does.
func FuzzLines(f *testing.F) {
	texts := []string{
		"\uFEFFone\r\n\n\x00\x00上海 👃 é\n bad \xe4\xb8 \xff\r\r\nlast\r",
		"1 stdout P 上\n2 stderr F warning\n3 stdout F 海\r\n4 stdout F:x  at line 9\nplain\n5 stderr P cut",
		`{"log":"上\ufffd","stream":"stdout"}` + "\n" + `{"log":"\u003cb\r\n","stream":"stderr","attrs":{"log":"x"}}` + "\n" +
			`{"log":"to{"log":"rn\n","stream":"stdout"}` + "\n1 stdout P x\n" + `{"log":"\u0009at\n","stream":"stderr"}` + "\n" + `{"log":"\n","stream":"stdout"}`,
	}
	// The settings are in the order in which newLineCase rolls them.
	for _, settings := range []string{
		"", "\x01\x00\x01\x02", "\x00\x01\x02\x01\x01", "\x01\x03\x00\x03", "\x00\x04\x00\x00\x01\x01", "\x01\x00\x03\x05\x01\x01",
		"\x00\x01\x01\x00\x00\x00\x02", "\x00\x05\x01\x04\x00\x01\x00\x01", "\x00\x00\x00\x00\x00\x00\x00\x00\xff\x09", "\x01\x02\x00\x00\x00\x00\x00\x00\xf0\x05",
		"\x00\x00\x00\x00\x02", "\x01\x00\x03\x05\x02\x01", "\x00\x00\x01\x00\x03\x01", "\x00\x00\x00\x00\x02\x00\x00\x00\xff\x09",
	} {
		for _, text := range texts {
			f.Add([]byte(settings), []byte(text), []byte("\x01\x01\x0b\x29\x3a\x43\x18\x59\x0d\x2a\x09\x71\x38\x13\x21\x49"))
		}
	}
	f.Fuzz(func(t *testing.T, settings, text, cuts []byte) {
		const mostCuts = 64
		c := newLineCase(settings, atMost(maxInput/2, text))
		if c.format.Validate() != nil || looksCompressed(c.file) {
			return
		}
		t.Logf("spool %t, gzip %t, %+v\n%q", c.spool, c.gzip, c.format, c.file[max(0, len(c.file)-maxInput):])
		boundAllocations(t, func() {
			whole, pieces := c.read(t, nil), c.read(t, atMost(mostCuts, cuts))
			require.Equal(t, whole.bodies, pieces.bodies, "the cuts changed the records")
			require.Equal(t, whole.offsets, pieces.offsets, "the cuts changed the offsets")
			require.Equal(t, whole.undecodable, pieces.undecodable)
			c.compareWithModel(t, whole)
		})
	})
}

// looksCompressed knows the signatures that are short enough for a fuzzer to find.
func looksCompressed(file []byte) bool {
	signatures := []string{"\x1f\x8b", "\x1f\x9d", "]\x00\x00", "(\xb5", "P*M", "\x04\"M", "\x02!L", "PK\x03", "LZIP", "LPKS", "Rar!", "7z", "\xfd7z", "\x89LZO"}
	return bytes.Contains(file, []byte("ustar")) ||
		slices.ContainsFunc(signatures, func(signature string) bool { return bytes.HasPrefix(file, []byte(signature)) })
}

type lineCase struct {
	spool, gzip bool
	format      taildir.Format
	enc         encoding.Encoding
	file        []byte
	// lead is how much of the file is a first line that is only there to take room.
	lead int
}

var unindented = regexp.MustCompile(`^\S`)

func newLineCase(settings decisions, text []byte) *lineCase {
	const noLimit = 1 << 20
	c := &lineCase{spool: settings.boolean()}
	set := oneOf(&settings, charsets...)
	c.format = taildir.Format{
		Encoding: set.name, Decode: oneOf[taildir.DecodePolicy](&settings, "keep", "replace", "ignore", "fail"),
		MaxLine: oneOf(&settings, noLimit, 4, 5, 6, 7, 9, 16, 100), MultilineWait: time.Hour,
	}
	forms := settings.intN(4)
	c.format.CRI, c.format.Docker = forms&1 != 0, forms&2 != 0
	if set.usual != unicode.UTF8 && c.format.Decode == "keep" {
		c.format.Decode = "replace"
	}
	if settings.boolean() {
		c.format.Multiline = unindented
	}
	// The text is taken as raw bytes, or spelt in either byte order.
	order, mark := set.usual, ""
	switch spelling := settings.intN(3); {
	case spelling == 2 && set.other != nil:
		order, mark = set.other, "\uFEFF"
		fallthrough
	case spelling != 1:
		text = spell(order, string(text))
	}
	c.gzip = settings.intN(16) == 1

	// Now and then the text lies across the end of the smallest read, or the largest.
	unit := len(spell(set.usual, "\n"))
	if size, before := settings.intN(256), settings.intN(256); size >= 0xf0 && c.format.MaxLine == noLimit {
		c.lead = (4<<10)/unit - before
		if size == 0xff {
			c.lead = (256<<10)/unit - before
		}
		text = slices.Concat(bytes.Repeat(spell(order, "x"), c.lead-1), spell(order, "\n"), text)
		c.lead *= unit
	}
	text = append(spell(order, mark), text...)
	if c.enc, c.file = set.orderOf(text), text; !c.spool {
		// A followed file is never finished, so its last line and messages need an end.
		unit = len(spell(c.enc, "\n"))
		c.file = append(c.file, make([]byte, (unit-len(text)%unit)%unit)...)
		c.enc = set.orderOf(c.file)
		lf := string(spell(c.enc, "\n"))
		if c.file = append(c.file, lf...); c.format.Docker {
			c.file = append(c.file, `{"log":"\n","stream":"stdout"}`+lf+`{"log":"\n","stream":"stderr"}`+lf...)
		} else if c.format.CRI {
			c.file = append(c.file, "0 stdout F"+lf+"0 stderr F"+lf...)
		}
	}
	return c
}

func (c *lineCase) compareWithModel(t *testing.T, got *sourceRig) {
	t.Helper()
	policy := c.format.Decode
	if literal := spell(c.enc, "\uFFFD"); c.enc != unicode.UTF8 && policy != "replace" && literal != nil && bytes.Contains(c.file, literal) {
		return
	}
	m := cutLines(c.format, c.enc, c.file)
	want := m.split(m.records)
	require.Equal(t, policy == "fail" && m.valid >= 0, got.undecodable, "whether invalid bytes were reported")
	switch {
	case got.undecodable && (c.format.Container() || c.format.Multiline != nil):
		// What is being joined when the source stops may or may not come.
		require.Subset(t, got.bodies, m.split(m.records[:m.valid]))
	case got.undecodable:
		require.GreaterOrEqual(t, len(got.bodies), len(m.split(m.records[:m.valid])))
		require.Less(t, len(got.bodies), len(m.split(m.records[:m.valid+1])))
		require.True(t, slices.Equal(want[:len(got.bodies)], got.bodies), "want the start of %q, got %q", want, got.bodies)
	case c.format.Container() && len(want) > len(m.records):
		// The pieces of one stream's message go out while the other stream goes on.
		require.Equal(t, slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got.bodies)))
	default:
		require.Equal(t, want, got.bodies)
	}
}

func (c *lineCase) read(t *testing.T, cuts decisions) *sourceRig {
	t.Helper()
	r := newSourceRig(c.spool)
	r.format, r.batch = c.format, cuts.intN(4)
	if most := cuts.intN(8); most > 0 {
		r.disk.Inject(faults.Rule{Op: faults.OpRead, Short: true, Bytes: most + len(c.file)/16, UntilHealed: true})
	}
	rest, lead := c.file, c.lead
	if c.gzip {
		rest, lead = gzipped(t, rest), 0
	}
	write := func(n int) {
		file, err := r.fs.OpenFile(sourceFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
		require.NoError(t, err)
		_, err = file.Write(atMost(n, rest))
		require.NoError(t, errors.Join(err, file.Close()))
		rest = rest[min(n, len(rest)):]
	}
	require.NoError(t, r.fs.MkdirAll(sourceDir, 0o755))
	if write(lead); c.spool {
		write(len(rest))
	}
	require.NoError(t, r.restart())
	for len(cuts) > 0 {
		cut := cuts.intN(256)
		write(cut / 8)
		r.now = r.now.Add(time.Second)
		switch cut % 8 {
		case 0, 1:
			r.step(t)
			require.NoError(t, r.restart())
		case 2:
			// The batch could not be stored.
			_, _, _ = r.source.Next()
			require.NoError(t, r.source.Resume(r.marks))
		default:
			r.step(t)
		}
	}
	write(len(rest))
	r.drain(t)
	require.Empty(t, r.troubles)
	return r
}

func gzipped(t *testing.T, data []byte) []byte {
	t.Helper()
	var packed bytes.Buffer
	w, err := gzip.NewWriterLevel(&packed, gzip.HuffmanOnly)
	require.NoError(t, err)
	_, err = w.Write(data)
	require.NoError(t, errors.Join(err, w.Close()))
	return packed.Bytes()
}

// A sourceRig does for a source what the shipper would.
type sourceRig struct {
	spool  bool
	format taildir.Format
	batch  int
	glob   string
	flume  []byte

	disk   *faults.Disk
	fs     *faults.FS
	now    time.Time
	source feed.Source
	marks  map[string][]byte

	bodies      []string
	offsets     []int64
	undecodable bool
	troubles    []error
}

func newSourceRig(spool bool) *sourceRig {
	r := &sourceRig{spool: spool, glob: sourceDir + "/*.log", now: time.Unix(1e9, 0), marks: map[string][]byte{}}
	r.disk = faults.New(faults.Options{Now: r.clock})
	r.fs = boot(r.disk)
	return r
}

func (r *sourceRig) clock() time.Time { return r.now }

func (r *sourceRig) restart() (err error) {
	r.fs.Kill()
	if r.fs = boot(r.disk); r.spool {
		r.source, err = spooldir.New(r.fs, spooldir.Options{Dir: sourceDir, Format: r.format, BatchRecords: r.batch, Now: r.clock, Rand: entropy(0)})
	} else {
		r.source, err = taildir.New(r.fs, taildir.Options{
			Groups: []taildir.Group{{Glob: r.glob}}, Format: r.format, BatchRecords: r.batch, FlumePositions: r.flume, Now: r.clock,
		})
	}
	if err != nil {
		return err
	}
	return r.source.Resume(r.marks)
}

func (r *sourceRig) step(tb testing.TB) (more bool) {
	tb.Helper()
	batch, more, err := r.source.Next()
	for _, run := range batch.Runs {
		for _, record := range run.Records {
			r.bodies, r.offsets = append(r.bodies, string(record.Body)), append(r.offsets, record.Offset)
		}
	}
	for _, mark := range batch.Marks {
		if r.marks[mark.Key] = bytes.Clone(mark.Value); mark.Value == nil {
			delete(r.marks, mark.Key)
		}
	}
	if _, invalid := errors.AsType[*taildir.DecodeError](err); invalid {
		r.undecodable, err = true, nil
	}
	if err = errors.Join(err, r.source.Commit()); err != nil {
		r.troubles = append(r.troubles, err)
	}
	return more
}

// drain outlasts every wait of a source.
func (r *sourceRig) drain(tb testing.TB) {
	tb.Helper()
	for _, wait := range []time.Duration{time.Second, time.Second, 2 * time.Hour, time.Second} {
		r.now = r.now.Add(wait)
		for steps := 0; r.step(tb); steps++ {
			if steps > 4*maxInput {
				require.Fail(tb, "the source never comes to rest")
			}
		}
	}
}
