package shipper_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/reference/shipper/sink"
	"github.com/shipwreck/shipwreck/reference/spooldir"
	"github.com/shipwreck/shipwreck/reference/taildir"
)

// goldenSources reads /logs of root, and a spool directory that is in memory
// because no checkout keeps a file's inode number and times.
func goldenSources(t *testing.T, root afero.Fs) []feed.Source {
	t.Helper()
	format := taildir.Format{Multiline: regexp.MustCompile(`^\S`), MultilineWait: time.Hour}
	tail, err := taildir.New(root, taildir.Options{Groups: []taildir.Group{{Glob: "/logs/*"}}, Format: format, FileHeader: "file"})
	require.NoError(t, err)
	memory, written := afero.NewMemMapFs(), time.Unix(1e9, 0)
	require.NoError(t, afero.WriteFile(memory, "/spool/batch", []byte("spooled 1\nspooled 2\nspooled 3\n"), 0o644))
	require.NoError(t, memory.Chtimes("/spool/batch", written, written))
	spool, err := spooldir.New(memory, spooldir.Options{Dir: "/spool", BatchRecords: 1})
	require.NoError(t, err)
	return []feed.Source{tail, spool}
}

// testdata/v1 must never change: every later release has to open it. Of three
// rounds, the first was acknowledged, the second reached the output with no
// acknowledgement, and the third reached only the log. The followed file's last
// record is half joined, and the spooled file is half read. /logs/app.1 is found as
// a copy of /logs/app, which takes the stored fingerprint.
func TestVersion1StillOpens(t *testing.T) { shipGolden(t, "v1", 3) }

// testdata/v2 has the same files, with positions of version 2. Its sink took nothing.
func TestVersion2StillOpens(t *testing.T) { shipGolden(t, "v2", 4) }

func shipGolden(t *testing.T, version string, backlog int) {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", version))))
	root := afero.NewBasePathFs(afero.NewOsFs(), dir)
	marks, undelivered, err := shipper.StoredMarks(root, stateDir, "taildir")
	require.NoError(t, err)
	assert.EqualValues(t, backlog, undelivered)
	positions, err := taildir.ExportFlume(marks)
	require.NoError(t, err)
	assert.Contains(t, string(positions), `"pos":14,"file":"/logs/app"`)

	output, err := sink.NewFile(root, "/output", sink.Options{StateDir: stateDir})
	require.NoError(t, err)
	s, err := shipper.Open(root, shipper.Options{StateDir: stateDir, Sink: output, Sources: goldenSources(t, root)})
	require.NoError(t, err)
	require.NoError(t, s.Drain(t.Context()))
	require.NoError(t, s.Close())
	shipped, err := afero.ReadFile(root, "/output")
	require.NoError(t, err)
	assert.ElementsMatch(t,
		[]string{"one", "spooled 1", "two", "spooled 2", "three", "four", " joined", "spooled 3", ""},
		strings.Split(string(shipped), "\n"))
}
