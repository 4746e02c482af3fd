package mount_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
)

var seeds = flag.Int("seeds", 3, "how many runs of random calls to compare with a real directory")

func picker(random *rand.Rand) func(words string) string {
	return func(words string) string {
		all := strings.Fields(words)
		return all[random.IntN(len(all))]
	}
}

// randomCall keeps to a few names, so that calls often meet.
func randomCall(random *rand.Rand) string {
	pick := picker(random)
	name := func() string { return pick("a b c d e d/a d/b d/e e/a e/d d/e/a") }
	size := func() string { return pick("0 1 7 511 4096 4097 9000") }
	file, dir := pick("f g h"), pick("i j")
	forms := [][]string{
		{"open", file, name(), pick("r w rw rw") + "," + pick("create create create,excl create,trunc trunc - - nofollow") + "," + pick("- - append sync dsync")},
		{"open", file, pick("a b d/a"), "rw,create"},
		{"open", dir, pick(". d e d/e"), "dir"},
		{"reopen", file, pick("f g h"), "rw"},
		{"close", pick("f g h i j")},
		{"write", file, pick("x yz 0123456789"), pick("1 3 700")},
		{"pwrite", file, pick("P QR"), size()},
		{"read", file, size()},
		// Filesystems do not agree on where a directory ends.
		{"seek", file, size(), pick("0 0 1")},
		{"ftruncate", file, size()},
		{"fallocate", file, size(), pick("0 1")},
		{"fstat", pick("f g h i")},
		{"fchmod", file, pick("0600 0644")},
		{"flock", pick("f g h i j")},
		{pick("fsync fdatasync"), pick("f g h i j")},
		{"list", dir},
		{pick("stat lstat readlink"), name()},
		{pick("mkdir mkdir rmdir"), pick("d e d/e e/d")},
		{"unlink", name()},
		{"rename", name(), name(), pick("0 0 1 2")},
		{"link", name(), name()},
		{"symlink", pick("a d nowhere"), pick("b c d/b")},
		{"truncate", name(), size()},
		{"chmod", name(), pick("0700 0755 0750")},
		{"access", name(), pick("0 1 2 4")},
	}
	return strings.Join(forms[random.IntN(len(forms))], " ")
}

// agree makes the same calls in two places. A line may hold several, between semicolons.
func agree(t *testing.T, plain, mounted *child, lines int, next func() string) {
	t.Helper()
	var calls []string
	for range lines {
		for call := range strings.SplitSeq(next(), ";") {
			calls = append(calls, call)
			if want, got := plain.ask(call), mounted.ask(call); want != got {
				require.Equal(t, want, got, "after:\n%s", strings.Join(calls, "\n"))
			}
		}
	}
}

func TestRandomCallsAgreeWithARealDirectory(t *testing.T) {
	for seed := range *seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			var programs faults.ProcessOptions
			if seed%3 == 1 {
				programs.BeforeAny = func(faults.Call) {} // Calls then take the other way through the server.
			}
			r, dir := newRig(t, programs), t.TempDir()
			if seed%3 == 2 {
				require.NoError(t, r.Swap(r.disk)) // The kernel then caches.
			}
			require.NoError(t, os.Chmod(dir, 0o755))
			mounted, plain := r.client(), clientIn(t, dir)
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			agree(t, plain, mounted, 1000, func() string { return randomCall(random) })
			require.NoError(t, r.Kill(mounted.kill))
			for _, name := range strings.Fields("a b c d e nowhere") {
				require.NoError(t, r.Files().RemoveAll(r.path(name)))
			}
			r.client().expect("stat . => 40755")
			assert.Zero(t, r.disk.Used(), "no deleted file is still held")
		})
	}
}

func TestADeletedFileLivesUntilItIsClosed(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	r.given("log", "old")
	first := r.stat("log").Ino
	p := r.client()
	p.expect("open a log\nopen held log path")
	require.NoError(t, r.Files().Remove(r.path("log")))
	r.given("log", "newer")
	assert.NotEqual(t, first, r.stat("log").Ino)
	p.expect(`
		name a => ` + r.path("log") + ` (deleted)
		fstat a => 100644 links=0 size=3
		read a 9 => "old"
		close a
		reopen held b
		read b 9 => "old"
		close b
		close held`)
	r.given("other", "")
	assert.Equal(t, first, r.stat("other").Ino)
}

func TestAFreedNumberIsReusedAtOnceForANewFile(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{FirstInode: 1000})
	r.given("log", "first")
	number, p := fmt.Sprint(r.stat("log").Ino), r.client()
	for i := range 200 {
		born := p.ask("born log")
		p.expect("open a log")
		generation := p.ask("generation a")
		require.NoError(t, r.Files().Remove(r.path("log")))
		p.expect("close a")
		r.given("log", strconv.Itoa(i))
		p.expect(fmt.Sprintf("inode log => %s\nopen a log\nread a 9 => \"%d\"", number, i))
		require.Regexp(t, `^\d+$`, generation)
		require.NotEqual(t, generation, p.ask("generation a"))
		p.expect("close a")
		require.NotEqual(t, born, p.ask("born log"))
	}
	p.expect("mkdir state\ninode state => 10001000")
}

func TestAFileKeepsItsLargeNumberAndItsGeneration(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	r.given("d/f", "a")
	assert.Greater(t, r.stat("d/f").Ino, uint64(1<<20), "no descriptor is that large")
	info, err := r.disk.Process(faults.ProcessOptions{}).Stat("/d/f")
	require.NoError(t, err)
	script := fmt.Sprint("open f d/f\ngeneration f => ", info.(*faults.FileInfo).Generation())
	p := r.client()
	p.expect(script + "\nopen d d dir")
	assert.Regexp(t, `^\d+$`, p.ask("generation d"))
	r.cut(p.kill)
	r.client().expect(script)
}

func TestTheChangeTimeMovesWithoutTheModificationTime(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	r.given("f", "a")
	p := r.client()
	p.expect("touch f 5")
	for _, call := range []string{"touch f 5", "chmod f 0600", "chown f -1 -1", "link f g", "rename g h", "unlink h"} {
		before := time.Now()
		p.expect(call + "\nedited f => 5")
		assert.WithinRange(t, time.Unix(0, number(p.ask("changed f"))), before, time.Now(), call)
		assert.Equal(t, number(p.ask("changed f")), r.stat("f").Ctim.Nano())
	}
}

func TestInotifySeesTheWorkload(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	r.given("logs/app.log", "")
	p := r.client()
	p.expect("watch dir logs\nwatch file logs/app.log")
	log, err := r.Files().OpenFile(r.path("logs/app.log"), os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	_, err = log.WriteString("line")
	require.NoError(t, err)
	require.NoError(t, log.Close())
	require.NoError(t, r.Files().Rename(r.path("logs/app.log"), r.path("logs/app.log.1")))
	require.NoError(t, r.Files().Link(r.path("logs/app.log.1"), r.path("logs/app.log")))
	require.NoError(t, r.Files().RemoveAll(r.path("logs/app.log.1")))
	require.NoError(t, r.Files().Remove(r.path("logs/app.log")))
	p.expect("events dir => modify:app.log from:app.log to:app.log.1 create:app.log delete:app.log.1 delete:app.log")
	p.expect("events file => modify: gone: ignored:")
}

func TestAMappingAgreesWithReadsAndWrites(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	r.given("f", "aaaa")
	p, q := r.client(), r.client()
	q.expect("open m f rw\nmmap m 4")
	p.expect(`
		open m f rw
		mmap m 8192
		poke m 0 b
		pwrite m c 1 => 1
		poke m 2 d
		read m 9 => "bcda"
		peek m 4096 1 => SIGBUS`)
	q.expect(`peek m 0 4 => "bcda"`)
}

func TestLocksExcludeOtherProcessesUntilTheirOwnerDies(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	r.given("f", "")
	p, q := r.client(), r.client()
	p.expect("open a f rw\nflock a\nlockf a 0")
	q.expect("open a f rw\nflock a => EAGAIN\nlockf a 0 => EAGAIN\nlockf a 1")
	p.kill()
	q.expect("flock a\nlockf a 0")
}

func TestTimesOwnersAndSpecialFiles(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	before := time.Now()
	r.given("f", "")
	p := r.client()
	born := p.ask("born f")
	assert.WithinRange(t, time.Unix(0, number(born)), before, time.Now())
	p.expect(`
		touch f 1234567890123456789
		edited f => 1234567890123456789
		born f => ` + born + `
		rename f f2 2 => ENOENT
		mkfifo pipe
		open a pipe rw
		write a x => 1
		read a 9 => "x"
		bind socket
		stat socket => 140775 links=1 size=0
		rename f pipe 4 => EINVAL
		chmod f 0`)
	if os.Geteuid() == 0 {
		p.expect("open a f rw\nchown f 7 8")
		assert.Equal(t, []uint32{7, 8}, []uint32{r.stat("f").Uid, r.stat("f").Gid})
	} else {
		p.expect("open a f => EACCES\naccess f 4 => EACCES\nchown f 7 8 => EPERM")
	}
	assert.Empty(t, r.text("f"), "the workload is exempt")
}

func TestALongDirectoryIsListedWhole(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	p, names := r.client(), []string{".", ".."}
	for i := range 100 {
		names = append(names, fmt.Sprintf("%0100d", i))
		p.expect("mkdir " + names[len(names)-1])
	}
	p.expect("open d . dir\nlist d => " + strings.Join(names, " ") + "\nmkdir " + strings.Repeat("x", 256) + " => ENAMETOOLONG")
}
