package fuzz_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"runtime/metrics"
	"slices"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
)

// decisions are read from fuzz bytes, and are zero once those run out.
type decisions []byte

func (d *decisions) intN(sides int) (value int) {
	for span := sides - 1; span > 0 && len(*d) > 0; span >>= 8 {
		value, *d = value<<8|int((*d)[0]), (*d)[1:]
	}
	return value % sides
}

func (d *decisions) boolean() bool { return d.intN(2) == 1 }

func oneOf[T any](d *decisions, options ...T) T { return options[d.intN(len(options))] }

func atMost(n int, data []byte) []byte { return data[:min(n, len(data)):min(n, len(data))] }

// A parser is one of those that share a fuzz target.
type parser struct {
	name  string
	seeds []string
	check func(t *testing.T, input []byte)
}

// fuzzParsers lets the first argument select a parser. Saved inputs depend on the
// order, so a new parser goes last.
func fuzzParsers(f *testing.F, parsers ...parser) {
	f.Helper()
	for i, p := range parsers {
		for _, seed := range p.seeds {
			f.Add(uint8(i), []byte(seed))
		}
	}
	f.Fuzz(func(t *testing.T, selector uint8, input []byte) {
		// A fixed modulus keeps a saved selector's meaning as parsers are added.
		const slots = 16
		p := parsers[int(selector)%slots%len(parsers)]
		t.Logf("%s: %q", p.name, input)
		boundAllocations(t, func() { p.check(t, atMost(maxInput, input)) })
	})
}

const (
	maxInput = 4 << 10
	// maxAllocated is far more than any honest use of so short an input takes, and
	// far less than believing a length in it would.
	maxAllocated = 256 << 20
)

// boundAllocations bounds the bytes that work allocates, which unlike its time does not
// depend on the machine. The fuzzing engine itself fails an input that hangs.
func boundAllocations(t *testing.T, work func()) {
	t.Helper()
	allocated := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	before := allocated()
	work()
	require.Less(t, allocated()-before, uint64(maxAllocated), "bytes allocated")
}

func boot(disk *faults.Disk) *faults.FS { return disk.Process(faults.ProcessOptions{}) }

func newFS() *faults.FS { return boot(faults.New(faults.Options{})) }

func entropy(seed byte) *rand.ChaCha8 { return rand.NewChaCha8([32]byte{seed}) }

func writeFile(tb testing.TB, fs afero.Fs, path string, data []byte) {
	tb.Helper()
	require.NoError(tb, afero.WriteReader(fs, path, bytes.NewReader(data)))
}

func readFile(tb testing.TB, fs afero.Fs, path string) []byte {
	tb.Helper()
	data, err := afero.ReadFile(fs, path)
	require.NoError(tb, err)
	return data
}

func asStrings(records [][]byte) (texts []string) {
	for _, record := range records {
		texts = append(texts, string(record))
	}
	return texts
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(parts ...[]byte) uint32 { return crc32.Checksum(slices.Concat(parts...), castagnoli) }

// fields reads the varints and counted strings that the reference's formats are
// made of. It follows their descriptions, and shares no code with their parsers.
type fields struct {
	rest []byte
	bad  bool
}

func (f *fields) require(ok bool) { f.bad = f.bad || !ok }

func (f *fields) number() uint64 {
	value, n := binary.Uvarint(f.rest)
	if f.require(n > 0); f.bad {
		return 0
	}
	f.rest = f.rest[n:]
	return value
}

func (f *fields) upTo(most uint64) uint64 {
	value := f.number()
	if f.require(value <= most); f.bad {
		return 0
	}
	return value
}

func (f *fields) size() uint64 { return f.upTo(math.MaxInt64) }

func (f *fields) text() string {
	n := f.number()
	if f.require(n <= uint64(len(f.rest))); f.bad {
		return ""
	}
	text := string(f.rest[:n])
	f.rest = f.rest[n:]
	return text
}

// each calls item for each one of a counted list, and returns their number.
func (f *fields) each(item func()) (count uint64) {
	for n := f.number(); count < n && !f.bad; count++ {
		item()
	}
	return count
}

func (f *fields) texts() (list []string) {
	f.each(func() { list = append(list, f.text()) })
	return list
}

func (f *fields) valid() bool { return !f.bad && len(f.rest) == 0 }

func counted(text string) string { return string(binary.AppendUvarint(nil, uint64(len(text)))) + text }

// hugeNumber is the largest length that fits a signed number.
const hugeNumber = "\xff\xff\xff\xff\xff\xff\xff\xff\x7f"
