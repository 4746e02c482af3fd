package faults_test

import (
	"errors"
	"io"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
)

func second[T any](_ T, err error) error { return err }

func TestEveryOpCanFail(t *testing.T) {
	for _, op := range faults.Ops() {
		t.Run(op.String(), func(t *testing.T) {
			r := newRig(t, faults.Options{})
			r.given("f=abc")
			r.ok(r.fs.SymlinkIfPossible("f", "link"))
			f, dir := r.open("f", os.O_RDWR), r.open("/", os.O_RDONLY)
			call := map[faults.Op]func() error{
				faults.OpOpen:     func() error { return second(r.fs.Create("g")) },
				faults.OpCreate:   func() error { return second(r.fs.Create("g")) },
				faults.OpRead:     func() error { return second(f.Read(make([]byte, 1))) },
				faults.OpWrite:    func() error { return second(f.WriteString("x")) },
				faults.OpSync:     f.Sync,
				faults.OpSyncDir:  dir.Sync,
				faults.OpTruncate: func() error { return second(r.fs.Create("f")) },
				faults.OpRename:   func() error { return r.fs.Rename("f", "g") },
				faults.OpRemove:   func() error { return r.fs.Remove("f") },
				faults.OpClose:    func() error { return r.open("f", os.O_RDONLY).Close() },
				faults.OpStat:     func() error { return second(f.Stat()) },
				faults.OpReadDir:  func() error { return second(dir.Readdir(0)) },
				faults.OpMkdir:    func() error { return r.fs.Mkdir("d", 0o755) },
				faults.OpLink:     func() error { return r.fs.Link("f", "g") },
				faults.OpSymlink:  func() error { return r.fs.SymlinkIfPossible("f", "g") },
				faults.OpReadlink: func() error { return second(r.fs.ReadlinkIfPossible("link")) },
				faults.OpChmod:    func() error { return r.fs.Chmod("f", 0o600) },
				faults.OpChown:    func() error { return r.fs.Chown("f", -1, -1) },
				faults.OpChtimes:  func() error { return r.fs.Chtimes("f", time.Time{}, time.Unix(1, 0)) },
				faults.OpLock:     f.TryLock,
			}[op]
			before := r.disk.Digest()
			fault := r.disk.Inject(faults.Rule{Op: op, Err: syscall.ESTALE})
			require.ErrorIs(t, call(), syscall.ESTALE)
			assert.Equal(t, before, r.disk.Digest(), "the failed call had an effect")
			assert.Equal(t, 2, r.fs.OpenHandles())
			require.NoError(t, call())
			assert.Equal(t, 1, fault.Fired())
		})
	}
}

func TestRulePaths(t *testing.T) {
	for pattern, want := range map[string]bool{
		"": true, "/d/e/f.wal": true, "d/e/f.wal": true, "/d/*/*.wal": true, "/d/**": true, "/*/e/**": true, "/**": true,
		"/d/*.wal": false, "/d/e": false, "/d/e/f.wal/**": false, "/e/**": false, "*.wal": false, "[": false,
	} {
		r := newRig(t, faults.Options{})
		r.given("d/", "d/e/", "d/e/f.wal=")
		r.disk.Inject(faults.Rule{Path: pattern})
		assert.Equal(t, want, errors.Is(second(r.fs.Stat("d//e/./f.wal")), syscall.EIO), pattern)
	}
}

func TestAnOpenFileMatchesByItsOldAndNewNames(t *testing.T) {
	r := newRig(t, faults.Options{})
	r.given("d/")
	f := r.open("d/tmp", os.O_CREATE|os.O_WRONLY)
	r.ok(r.fs.Rename("d/tmp", "d/wal"))
	r.ok(r.fs.Rename("d", "e"))
	for _, pattern := range []string{"/d/tmp", "/e/wal"} {
		r.disk.Inject(faults.Rule{Op: faults.OpWrite, Path: pattern})
		require.ErrorIs(t, second(f.WriteString("x")), syscall.EIO, pattern)
	}
}

func TestARuleSkipsThenFiresUntilHealed(t *testing.T) {
	r := newRig(t, faults.Options{})
	fault := r.disk.Inject(faults.Rule{Op: faults.OpStat, Skip: 1, UntilHealed: true, Err: syscall.EACCES})
	assert.Equal(t, "stat: EACCES, after 1, until healed (never fired)", fault.String())
	r.stat("/")
	r.ok(second(r.disk.Process(faults.ProcessOptions{Exempt: true}).Stat("/")))
	require.ErrorIs(t, second(r.fs.Stat("/")), os.ErrPermission)
	r.disk.PowerLoss()
	r.restart()
	require.ErrorIs(t, second(r.fs.Stat("/")), os.ErrPermission)
	fault.Heal()
	r.stat("/")
	assert.Equal(t, "stat: EACCES, after 1, until healed (fired 2 times)", fault.String())
}

func reads(t *testing.T, f io.Reader) (pieces []string) {
	t.Helper()
	for buffer := make([]byte, 64); ; {
		n, err := f.Read(buffer)
		if errors.Is(err, io.EOF) {
			return pieces
		}
		require.NoError(t, err)
		pieces = append(pieces, string(buffer[:n]))
	}
}

func TestShortReads(t *testing.T) {
	for name, test := range map[string]struct {
		rules []faults.Rule
		saved []faults.Choice
		want  []string
	}{
		"benign":      {rules: []faults.Rule{{Short: true}}, want: []string{"abcdef", "g"}},
		"picked":      {[]faults.Rule{{Short: true}}, []faults.Choice{{Label: "short read /f", Value: 5}}, []string{"a", "bcdefg"}},
		"bounded":     {rules: []faults.Rule{{Short: true, Bytes: 3, UntilHealed: true}}, want: []string{"abc", "def", "g"}},
		"two cuts":    {rules: []faults.Rule{{CutAt: 5}, {CutAt: 2}}, want: []string{"ab", "cde", "fg"}},
		"cut, bounds": {rules: []faults.Rule{{Short: true, Bytes: 2, UntilHealed: true}, {CutAt: 4}}, want: []string{"ab", "cd", "ef", "g"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, faults.Options{Choices: faults.NewChoices(faults.Saved(test.saved, nil))})
			r.given("f=abcdefg")
			var injected []*faults.Fault
			for _, rule := range test.rules {
				injected = append(injected, r.disk.Inject(rule))
			}
			assert.Equal(t, test.want, reads(t, r.open("f", os.O_RDONLY)))
			for _, fault := range injected {
				assert.Positive(t, fault.Fired(), fault)
			}
		})
	}
}

func TestReadAtLoopsOverShortReads(t *testing.T) {
	r := newRig(t, faults.Options{})
	r.given("f=abcdefg")
	short := r.disk.Inject(faults.Rule{Op: faults.OpRead, Short: true, Bytes: 2, UntilHealed: true})
	beyond := r.disk.Inject(faults.Rule{Op: faults.OpRead, CutAt: 7})
	buffer := make([]byte, 9)
	n, err := r.open("f", os.O_RDONLY).ReadAt(buffer, 1)
	require.ErrorIs(t, err, io.EOF)
	assert.Equal(t, "bcdefg", string(buffer[:n]))
	assert.Equal(t, []int{2, 0}, []int{short.Fired(), beyond.Fired()})
}

func TestPartialWrites(t *testing.T) {
	for name, limit := range map[string]func(*faults.Disk){
		"rule":     func(d *faults.Disk) { d.Inject(faults.Rule{Op: faults.OpWrite, Short: true, Bytes: 2}) },
		"capacity": func(d *faults.Disk) { d.SetCapacity(3) },
	} {
		r := newRig(t, faults.Options{})
		r.given("f=a")
		limit(r.disk)
		n, err := r.open("f", os.O_WRONLY|os.O_APPEND).WriteString("bcde")
		require.ErrorIs(t, err, syscall.ENOSPC, name)
		assert.Equal(t, 2, n, name)
		assert.Equal(t, "abc", r.read("f"), name)
	}
}

func TestAMisdirectedWriteLandsElsewhere(t *testing.T) {
	r := newRig(t, faults.Options{})
	r.given("f=abcd")
	r.disk.Inject(faults.Rule{Op: faults.OpWrite, Misdirect: -3})
	r.append("f", "XY")
	r.sync("f")
	assert.Contains(t, r.states(), "f=aXYd00")
	assert.Len(t, r.states(), 1)
}

func TestEvictionRevealsAFailedSync(t *testing.T) {
	for mode, want := range map[faults.FailedSync][2]string{
		faults.Keep: {"XYcd", "ab\x00\x00"}, faults.Late: {"XYcd", "ab\x00\x00"}, faults.Revert: {"ab", "ab"},
	} {
		r := newRig(t, faults.Options{})
		r.given("f=ab", "dirty=a")
		r.overwrite("f", 0, "XYcd")
		r.append("dirty", "b")
		failSync(r, mode)
		cached := r.read("f")
		r.disk.Evict()
		assert.Equal(t, want, [2]string{cached, r.read("f")}, mode)
		assert.Equal(t, "ab", r.read("dirty"), "dirty pages cannot be evicted")
	}
}

func TestAFailedDirectorySyncSavesNothing(t *testing.T) {
	r := newRig(t, faults.Options{})
	r.append("f", "")
	r.disk.Inject(faults.Rule{Op: faults.OpSyncDir})
	require.ErrorIs(t, r.open("/", os.O_RDONLY).Sync(), syscall.EIO)
	assert.Contains(t, r.states(), "")
}

func TestRotOutlivesAPowerLoss(t *testing.T) {
	r := newRig(t, faults.Options{Profile: faults.Journal})
	r.given("f=ab")
	r.append("f", "c")
	edited := r.stat("f").ModTime()
	r.ok(r.disk.Rot("/f", 1, 5))
	assert.Equal(t, "aBc", r.read("f"))
	assert.Equal(t, edited, r.stat("f").ModTime())
	assert.Contains(t, r.states(), "f=aB")
	assert.Contains(t, r.states(), "f=aBc")
	require.ErrorIs(t, r.disk.Rot("/f", 3, 0), syscall.EINVAL)
	require.ErrorIs(t, r.disk.Rot("/f", 0, 8), syscall.EINVAL)
	require.ErrorIs(t, r.disk.Rot("/g", 0, 0), afero.ErrFileNotFound)
}

func TestRulesPrintAndValidate(t *testing.T) {
	for text, rule := range map[string]faults.Rule{
		"any: EIO, once": {},
		"write /log/*.wal: short, ENOSPC, after 2, once": {Op: faults.OpWrite, Path: "/log/*.wal", Short: true, Skip: 2},
		"read: at most 3 bytes, until healed":            {Op: faults.OpRead, Short: true, Bytes: 3, UntilHealed: true},
		"read: cut at 9, once":                           {Op: faults.OpRead, CutAt: 9},
		"sync: EIO, revert, once":                        {Op: faults.OpSync, FailedSync: faults.Revert},
		"write: misdirected by -512, once":               {Op: faults.OpWrite, Misdirect: -512},
	} {
		assert.Equal(t, text, rule.String())
		require.NoError(t, rule.Validate())
	}
	for _, rule := range []faults.Rule{
		{Path: "["}, {Op: 99}, {Skip: -1}, {Op: faults.OpSync, Short: true}, {Bytes: 1},
		{Op: faults.OpWrite, CutAt: 1}, {Op: faults.OpRead, Misdirect: 1}, {Op: faults.OpRead, FailedSync: faults.Late},
	} {
		require.Error(t, rule.Validate(), rule)
	}
}
