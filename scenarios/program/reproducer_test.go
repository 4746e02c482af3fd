package program

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A noProgram world has real files, no program and no waits.
type noProgram struct{ *shipperWorld }

func (w noProgram) Start(spec.Setup) error {
	w.reproducer.ask("start the shipper")
	return nil
}

func (w noProgram) Advance(span play.Span) error {
	w.reproducer.wait(span.For, span.Until != nil)
	return nil
}

// contents describes each file, link and directory below dir.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	all := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		require.NoError(t, err)
		name := strings.TrimPrefix(path, dir)
		if target, err := os.Readlink(path); err == nil {
			all[name] = "link to " + strings.TrimPrefix(target, dir)
		} else if info, err := entry.Info(); err == nil && !entry.IsDir() {
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			all[name] = time.Since(info.ModTime()).Round(time.Hour).String() + " old: " + string(data)
		} else {
			all[name] = "directory"
		}
		return nil
	}))
	return all
}

func TestTheScriptMakesTheSameFiles(t *testing.T) {
	everyByte := make([]byte, 256)
	for i := range everyByte {
		everyByte[i] = byte(i)
	}
	const nasty = "-n '; touch injected; ' $(touch injected) `touch injected` %s\\0 \"\n touch injected\n\xff.log"
	s, err := kinds.Parse("x", []byte(strings.NewReplacer("NASTY", strconv.Quote(nasty), "BYTES", strconv.Quote(string(everyByte))).Replace(`
# A summary with $(touch injected) and a %d.
write NASTY NASTY
write NASTY BYTES
start
wait 300ms
write app.log 900 size=100 emoji
write app.log 1 size=70000
copy app.log old/app.log.1
gzip NASTY packed.gz
truncate app.log
write app.log 2 hole=100
write app.log 1 reserve
finish app.log first=3
link app.log twin
write twin2 1
rename twin2 old/-twin
write gone 1
remove gone
write again 1 reuse
write one/a 1
write two/a 1
symlink one now
symlink two now
symlink NASTY alias
backdate two/a 3h
`)))
	require.NoError(t, err)
	subj := &subject.Subject{Program: &subject.Program{}}
	f, err := newWorkDir(subj.Program)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, process.RemoveAll(f.dir)) })
	w := &shipperWorld{world: world{ctx: t.Context(), Case: Case{Subject: subj}, workDir: f}, reproducer: &reproducer{logs: f.Logs}}
	w.recorder = play.NewRecorder(spec.Claims{}, func() time.Duration { return 0 })
	host := noProgram{w}
	world := play.World{Host: host, Realtime: host, HostShipper: func(play.ShipperOpener) play.ShipperHost { return host }}
	_, err = play.Play(kinds.Of(s), s, world, play.Inputs{Recorder: w.recorder})
	require.NoError(t, err)
	text := w.reproducer.script(s.Summary, nasty)
	assert.Contains(t, string(text), "# wait 300ms\npause 0.30\n")
	assert.Contains(t, string(text), "cat './app.log' >> './old/app.log.1'\n")

	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "reproduce.sh"), text, 0o644))
	shell := exec.CommandContext(t.Context(), "/bin/sh", "reproduce.sh", "new logs")
	shell.Dir, shell.Env = dir, append(os.Environ(), "PAUSES=no")
	said, err := shell.CombinedOutput()
	require.NoError(t, err, "%s", said)
	assert.Equal(t, "Now start the shipper.\n", string(said))
	want := contents(t, f.Logs)
	assert.Contains(t, want["/"+nasty], string(everyByte))
	assert.Equal(t, want, contents(t, filepath.Join(dir, "new logs")))
	assert.NoFileExists(t, filepath.Join(dir, "injected"))
}
