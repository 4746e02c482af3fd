package mount_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/faults"
)

// ext4Dir returns a directory on a real ext4 with the usual sizes of block and sector.
func ext4Dir(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	var space unix.Statfs_t
	require.NoError(t, unix.Statfs(dir, &space))
	if space.Type != unix.EXT4_SUPER_MAGIC || space.Bsize != 4096 || clientIn(t, dir).allSay("open f probe w,create,direct", "pwritev2 f 512 512") != "ok 512" {
		t.Skip("the temporary directory is not on an ext4 with blocks of 4,096 bytes and sectors of 512")
	}
	return dir
}

func (c *child) allSay(calls ...string) string {
	c.t.Helper()
	answers := make([]string, len(calls))
	for i, call := range calls {
		answers[i] = c.ask(call)
	}
	return strings.Join(answers, " ")
}

// spaceCall stays within four blocks, since ext4 counts a block for a longer list of
// extents. Whether reserved space counts as data depends there on what is cached, so f
// never reserves any, and nothing seeks in g.
func spaceCall(random *rand.Rand) string {
	pick := picker(random)
	file, size := pick("f g"), func() string { return pick("0 1 512 4000 4096 4097 8000 8192") }
	sectors := func() string { return pick("0 512 4096 8192") }
	forms := [][]string{
		{"pwritev2", file, size(), size()},
		{"pwritev2", file + "direct", sectors(), sectors()},
		// ext4 allocates blocks before it refuses a write, so these have a file of their own.
		{"pwritev2 h", pick("1 511 4000"), size()},
		{"pwritev2 h 512", pick("1 4000")},
		{"pwritev2", file, "512 0;pread", file + "direct", pick("1 512 4000"), pick("0 1")},
		{"pread", file + "direct", sectors(), sectors()},
		{"pread", file, "16384 0"},
		{"ftruncate", file, size()},
		{"fallocate", file, size(), "3", size()},
		{"fallocate g", size(), pick("0 1 2 16 17"), size()},
		{"seek f", size(), pick("3 4")},
		{"copy f g", size(), size()},
		{"blocks", file + ";fstat", file},
	}
	return strings.Join(forms[random.IntN(len(forms))], " ")
}

func TestHolesAndDirectIOAgreeWithARealExt4(t *testing.T) {
	for seed := range *seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			mounted, plain := newRig(t, faults.ProcessOptions{}).client(), clientIn(t, ext4Dir(t))
			for _, p := range []*child{mounted, plain} {
				p.expect("open f f rw,create\nopen g g rw,create\nopen fdirect f rw,direct\nopen gdirect g rw,direct\nopen h h w,create,direct")
			}
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			agree(t, plain, mounted, 300, func() string { return spaceCall(random) })
		})
	}
}

func TestAnUnnamedFileLivesOnlyIfItIsLinked(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	p := r.client()
	p.expect(`
		open kept . rw,tmpfile
		open lost . rw,tmpfile
		write kept new => 3
		write lost new => 3
		fsync lost
		fstat kept => 100664 links=0 size=3
		flink kept f
		fsync kept`)
	r.cut(p.kill)
	assert.Equal(t, "new", r.text("f"))
	assert.EqualValues(t, 3, r.disk.Used())
}

func TestAnExchangeSurvivesWhollyOrNotAtAll(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	r.given("a/f", "1")
	r.given("b", "2")
	p := r.client()
	p.expect("open b b\nrename a b 2")
	states, _ := r.disk.Crash().States(faults.Limit{})
	require.Len(t, states, 2)
	p.expect("fsync b")
	r.cut(p.kill)
	assert.Equal(t, "2 1", r.text("a")+" "+r.text("b/f"))
}

func TestADirectoryIsNotListedInOrder(t *testing.T) {
	p := newRig(t, faults.ProcessOptions{}).client()
	p.expect("mkdir 1\nmkdir 2\nmkdir 3\nmkdir 4\nopen d . dir")
	names := strings.Fields(p.ask("order d"))
	assert.ElementsMatch(t, []string{"1", "2", "3", "4"}, names)
	assert.False(t, slices.IsSorted(names), names)
}
