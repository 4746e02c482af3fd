package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A rotatedLog is one log file, its logrotate directives and its writer's state.
type rotatedLog struct {
	name               string
	copied, compressed bool

	file    *os.File
	written []string
}

// A rotation is logs that a steady writer fills and logrotate turns over.
type rotation struct {
	*workDir
	logrotate string
	logs      []*rotatedLog

	kills, killsInStream, rotationsAhead int
}

func findLogrotate(t *testing.T) string {
	t.Helper()
	// The sbin directories are not on every user's path.
	for _, name := range []string{"logrotate", "/usr/sbin/logrotate"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	require.Empty(t, os.Getenv("SHIPWRECK_NO_SKIP"), "logrotate is not installed")
	t.Skip("logrotate is not installed")
	return ""
}

func newRotation(t *testing.T) *rotation {
	t.Helper()
	r := &rotation{logrotate: findLogrotate(t), workDir: newWorkDir(t), logs: []*rotatedLog{
		{name: "create"}, {name: "create-compress", compressed: true},
		{name: "copytruncate", copied: true}, {name: "copytruncate-compress", copied: true, compressed: true},
	}}
	for _, l := range r.logs {
		directives := "copytruncate"
		if !l.copied {
			// As with a SIGHUP, the writer goes on in the renamed file until it is told.
			directives = fmt.Sprintf("create\npostrotate\ntouch '%[1]s'; while [ -e '%[1]s' ]; do sleep 0.01; done\nendscript", r.reopenFlag(l))
		}
		if l.compressed {
			directives += "\ncompress"
		}
		r.add("logrotate.conf", fmt.Sprintf("%q {\nrotate 50\n%s\n}\n", r.current(l), directives))
		r.add("logs/"+l.name+".log", "")
	}
	return r
}

func (r *rotation) current(l *rotatedLog) string    { return r.path("logs/" + l.name + ".log") }
func (r *rotation) reopenFlag(l *rotatedLog) string { return r.path(l.name + ".reopen") }

func (r *rotation) rotate() {
	output, err := exec.CommandContext(r.t.Context(), r.logrotate, "--force", "--state", r.path("logrotate.state"), r.path("logrotate.conf")).CombinedOutput()
	assert.NoError(r.t, err, "%s", output)
}

// write adds a line to each log every millisecond or so, until ctx ends.
func (r *rotation) write(ctx context.Context) (err error) {
	for ; ctx.Err() == nil && err == nil; time.Sleep(time.Millisecond) {
		for _, l := range r.logs {
			err = errors.Join(err, r.writeLine(l))
		}
	}
	for _, l := range r.logs {
		err = errors.Join(err, l.file.Close())
	}
	return err
}

func (r *rotation) writeLine(l *rotatedLog) (err error) {
	if l.file != nil && os.Remove(r.reopenFlag(l)) == nil {
		if err := l.file.Close(); err != nil {
			return err
		}
		l.file = nil
	}
	if l.file == nil {
		if l.file, err = os.OpenFile(r.current(l), os.O_WRONLY|os.O_APPEND, 0); err != nil {
			return err
		}
	}
	// Lengths vary, so that a stale offset would leave a fragment.
	n := len(l.written)
	line := fmt.Sprintf("%s %d %s\n", l.name, n, strings.Repeat("é.", n*7%31))
	l.written = append(l.written, line)
	_, err = l.file.WriteString(line)
	return err
}

// wholeLines reads a plain or gzip file. A copy can end in half a line.
func (r *rotation) wholeLines(path string) (lines []string) {
	data, err := os.ReadFile(path)
	require.NoError(r.t, err)
	if strings.HasSuffix(path, ".gz") {
		archive, err := gzip.NewReader(bytes.NewReader(data))
		require.NoError(r.t, err)
		data, err = io.ReadAll(archive)
		require.NoError(r.t, err)
	}
	for line := range strings.Lines(string(data)) {
		if strings.HasSuffix(line, "\n") {
			lines = append(lines, line)
		}
	}
	return lines
}

// awaitFirstLines is the one concession to the shipper. Rotated names are outside
// the glob, and the spec owes nothing from such a file unless a line of it was
// owed before it left.
func (r *rotation) awaitFirstLines(p *shipProcess) {
	for _, l := range r.logs {
		p.await("the first line of "+l.name, func() bool {
			lines := r.wholeLines(r.current(l))
			return len(lines) > 0 && strings.Contains("\n"+r.read("out"), "\n"+lines[0])
		})
	}
}

// behind reports whether each log's newest rotated file ends in an unshipped line.
func (r *rotation) behind() bool {
	output := "\n" + r.read("out")
	for _, l := range r.logs {
		newest := r.current(l) + ".1"
		if l.compressed {
			newest += ".gz"
		}
		if lines := r.wholeLines(newest); strings.Contains(output, "\n"+lines[len(lines)-1]) {
			return false
		}
	}
	return true
}

func (r *rotation) outputSize() int64 {
	info, err := os.Stat(r.path("out"))
	if err != nil {
		return 0
	}
	return info.Size()
}

// survivors returns the lines that are in some file, which are the owed ones.
func (r *rotation) survivors(rotations int) map[string]bool {
	owed := map[string]bool{}
	for _, l := range r.logs {
		rotated, err := filepath.Glob(filepath.Join(filepath.Dir(r.current(l)), "*"))
		require.NoError(r.t, err)
		rotated = slices.DeleteFunc(rotated, func(path string) bool { return !strings.HasPrefix(path, r.current(l)+".") })
		require.Len(r.t, rotated, rotations, l.name)
		before := len(owed)
		for _, path := range append(rotated, r.current(l)) {
			lines := r.wholeLines(path)
			require.NotEmpty(r.t, lines, path)
			require.Equal(r.t, l.compressed && path != r.current(l), strings.HasSuffix(path, ".gz"), path)
			for _, line := range lines {
				owed[line] = true
			}
		}
		if !l.copied {
			require.Len(r.t, l.written, len(owed)-before, "only copytruncate may destroy lines")
		}
	}
	return owed
}

func pause(longest time.Duration) { time.Sleep(rand.N(longest)) }

// killAfter starts a shipper and kills it a moment after prelude has returned.
func (r *rotation) killAfter(prelude func(*shipProcess)) {
	size, p := r.outputSize(), r.start()
	prelude(p)
	pause(50 * time.Millisecond)
	p.kill()
	if r.kills++; r.outputSize() > size {
		r.killsInStream++
	}
	pause(20 * time.Millisecond)
}

// round is one rotation and four kills, of which one comes around start-up. In
// turn, the shipper is down for the rotation, killed during it, and up for it.
func (r *rotation) round(number int) {
	var rotating sync.WaitGroup
	defer rotating.Wait()
	switch number % 3 {
	case 0:
		r.killAfter(r.awaitFirstLines)
		time.Sleep(30 * time.Millisecond)
		if r.rotate(); r.behind() {
			r.rotationsAhead++
		}
	case 1:
		r.killAfter(func(p *shipProcess) { r.awaitFirstLines(p); rotating.Go(r.rotate) })
	case 2:
		r.killAfter(func(p *shipProcess) { r.awaitFirstLines(p); r.rotate() })
	}
	r.killAfter(func(*shipProcess) {})
	for range 2 {
		size := r.outputSize()
		r.killAfter(func(p *shipProcess) { p.await("more output", func() bool { return r.outputSize() > size }) })
	}
}

// judge compares the output with what was written and what is owed.
func (r *rotation) judge(owed map[string]bool) (excused int) {
	arrivals, flaws := map[string]int{}, map[string][]string{}
	for line := range strings.Lines(r.read("out")) {
		arrivals[line]++
	}
	for _, l := range r.logs {
		for _, line := range l.written {
			switch {
			case arrivals[line] > 1:
				flaws["repeated"] = append(flaws["repeated"], line)
			case !owed[line]:
				excused++
			case arrivals[line] == 0:
				flaws["lost"] = append(flaws["lost"], line)
			}
			delete(arrivals, line)
		}
	}
	for line := range arrivals {
		flaws["never written"] = append(flaws["never written"], line)
	}
	for flaw, lines := range flaws {
		assert.Failf(r.t, "the output is wrong", "%d lines were %s, such as %q", len(lines), flaw, lines[:min(len(lines), 3)])
	}
	return excused
}

func TestShipUnderLogrotateAndKills(t *testing.T) {
	t.Parallel()
	const rotations = 25
	r := newRotation(t)
	ctx, stopWriting := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	writing.Go(func() { assert.NoError(t, r.write(ctx)) })
	defer writing.Wait()
	defer stopWriting()
	for number := range rotations {
		r.round(number)
	}
	stopWriting()
	writing.Wait()
	r.once()

	owed := r.survivors(rotations)
	excused := r.judge(owed)
	assert.Equal(t, 100, r.kills)
	assert.GreaterOrEqual(t, r.killsInStream, 50, "kills of a shipper that had delivered, with the writer at work")
	assert.GreaterOrEqual(t, r.rotationsAhead, 5, "rotations that took unshipped lines out of the glob")
	t.Logf("%d lines owed, %d excused; %d rotations ahead of a dead shipper; %d kills in mid-stream", len(owed), excused, r.rotationsAhead, r.killsInStream)
}
