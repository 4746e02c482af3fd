package spooldir

import (
	"crypto/rand"
	"errors"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A bench runs the model with settings that no scenario can ask for.
type bench struct {
	env      subject.Env
	now      time.Time
	refusals int
	received []string
}

func spool(t *testing.T, text string) *bench {
	t.Helper()
	b := &bench{}
	b.env = subject.Env{FS: afero.NewMemMapFs(), Logs: "/logs", State: "/state", Now: func() time.Time { return b.now }, Rand: rand.Reader}
	require.NoError(t, afero.WriteFile(b.env.FS, "/logs/a", []byte(text), 0o644))
	return b
}

func (b *bench) Deliver(batch subject.Batch) error {
	if b.refusals--; b.refusals >= 0 {
		return errors.New("refused")
	}
	for _, record := range batch.Records {
		b.received = append(b.received, string(record))
	}
	return nil
}

// ship starts the model, gives it ample time, and returns what halted it.
func (b *bench) ship(t *testing.T, c config) (fatal error) {
	t.Helper()
	shipper, err := start(b.env, b, c)
	require.NoError(t, err)
	for range 20 {
		_, fatal = shipper.Step()
		b.now = b.now.Add(maxBackoff)
	}
	require.NoError(t, shipper.Close())
	return fatal
}

func TestDecodingAndSplitting(t *testing.T) {
	for _, c := range []struct {
		name, text, decode string
		refusals           int
		want               []string
	}{
		{name: "limit inside a pair", text: "abc👃z", want: []string{"abc?", "?z"}},
		{name: "and a refusal", text: "abc👃z", refusals: 1, want: []string{"?abc", "👃z"}},
		{name: "unfinished character under fail", text: "ab\xf0\x9f", decode: "fail", want: []string{"ab"}},
		{name: "byte order mark", text: "\ufeffa\n", want: []string{"\ufeffa"}},
		{name: "replace", text: "\xff\xf0\x9fa\n", decode: "replace", want: []string{"\ufffd\ufffda"}},
		{name: "ignore", text: "\xff\xf0\x9fa\ufffd\n", decode: "ignore", want: []string{"a\ufffd"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := spool(t, c.text)
			b.refusals = c.refusals
			require.NoError(t, b.ship(t, config{release: flume19, batchSize: 1, maxLine: 4, decode: c.decode}))
			assert.Equal(t, c.want, b.received)
		})
	}
}

func TestReusedNameIsFatalAtEveryStart(t *testing.T) {
	b := spool(t, "new\n")
	require.NoError(t, afero.WriteFile(b.env.FS, "/logs/a.COMPLETED", []byte("old\n"), 0o644))
	for range 3 {
		require.ErrorContains(t, b.ship(t, config{release: flume16, batchSize: 1, maxLine: 4}), "was used before")
	}
	assert.Equal(t, []string{"new"}, b.received)
}

func TestTrackerCutAtEveryByte(t *testing.T) {
	b := spool(t, "")
	written, err := createTracker(b.env, "/tracker", "/logs/a")
	require.NoError(t, err)
	offsets := map[int]int64{}
	var data []byte
	for _, offset := range []int64{0, 7, 300} {
		if offset > 0 {
			require.NoError(t, written.store(offset))
		}
		data, err = afero.ReadFile(b.env.FS, "/tracker")
		require.NoError(t, err)
		offsets[len(data)] = offset
	}
	assert.Equal(t, append([]byte{2, 4, 0xd8, 4}, written.marker[:]...), data[len(data)-20:], "one record of two bytes: 300")

	var want *tracker
	for size := range len(data) + 1 {
		if offset, whole := offsets[size]; whole {
			want = &tracker{target: "/logs/a", offset: offset}
		}
		got, err := parseTracker(data[:size])
		assert.Equal(t, want, got, "%d bytes", size)
		assert.Equal(t, want == nil, errors.Is(err, errTornHeader), "%d bytes", size)
	}
}
