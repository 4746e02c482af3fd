package traffic_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"unicode/utf8"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/bench/internal/traffic"
)

func TestLinesHaveTheirSizeAndNothingToNormalise(t *testing.T) {
	for size, text := range map[int]*traffic.Text{100: traffic.Plain(100), 4096: traffic.Plain(4096), 200: traffic.Emoji(200)} {
		for number := range 500 {
			line := text.AppendLine(nil, number*1_999_999)
			require.Len(t, line, size)
			require.True(t, utf8.Valid(line))
			require.Equal(t, line[:size-1], bytes.TrimSpace(line))
		}
	}
	assert.Less(t, utf8.RuneCount(traffic.Emoji(200).AppendLine(nil, 0)), 110)
	corpus := traffic.Corpus([][]byte{[]byte("  a\x00b\xff \t\r")})
	assert.Equal(t, "0000000042   a\uFFFDb\uFFFD\n", string(corpus.AppendLine(nil, 42)))
}

func TestAWrittenBacklogSatisfiesItsAudit(t *testing.T) {
	dir := t.TempDir()
	backlog := traffic.NewBacklog(traffic.Corpus(bytes.Fields([]byte("one three seventeen"))), 4, 1000)
	require.NoError(t, backlog.Write(t.Context(), afero.NewOsFs(), dir))
	audit, size := backlog.Audit(true), 0
	for _, name := range backlog.Names() {
		text, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		size += len(text)
		for line := range bytes.Lines(text) {
			audit.Take(line[:len(line)-1])
		}
	}
	require.NoError(t, audit.Violation)
	assert.Zero(t, audit.Owed)
	assert.EqualValues(t, size, backlog.Bytes())
	assert.InDelta(t, 1000, size, 100)
}

func TestAnAuditAcceptsOnlyWhatWasWritten(t *testing.T) {
	backlog := traffic.Backlog{Text: traffic.Plain(100), Files: 2, LinesEach: 2}
	line := func(number int) []byte { return backlog.Text.AppendLine(nil, number)[:99] }
	changed := func(at int) []byte {
		record := line(3)
		record[at] ^= 1
		return record
	}
	for name, c := range map[string]struct {
		records   [][]byte
		violation string
		owed      int
	}{
		"interleaved files": {[][]byte{line(0), line(2), line(3), line(1)}, "", 0},
		"a lost end":        {[][]byte{line(0), line(2), line(3)}, "", 1},
		"a lost start":      {[][]byte{line(0), line(1), line(3)}, "line 2 did not arrive", 1},
		"a loss and repeat": {[][]byte{line(0), line(0), line(2), line(3)}, "line 0 arrived twice", 1},
		"a swap":            {[][]byte{line(1), line(0), line(2), line(3)}, "line 0 arrived after", 0},
		"a cut line":        {[][]byte{line(3)[:40]}, "no line that was written", 4},
		"an empty line":     {[][]byte{{}}, "no line that was written", 4},
		"a changed number":  {[][]byte{changed(9)}, "no line that was written", 4},
		"a changed space":   {[][]byte{changed(10)}, "no line that was written", 4},
		"a changed end":     {[][]byte{changed(98)}, "no line that was written", 4},
		"a line too many":   {[][]byte{line(4)}, "no line that was written", 4},
	} {
		audit := backlog.Audit(true)
		for _, record := range c.records {
			audit.Take(record)
		}
		violation := audit.Violation
		if violation == nil {
			violation = audit.Gap()
		}
		if c.violation == "" {
			require.NoError(t, violation, name)
		} else {
			require.ErrorContains(t, violation, c.violation, name)
		}
		assert.Equal(t, c.owed, audit.Owed, name)
	}
}
