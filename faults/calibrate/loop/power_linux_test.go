package loop

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

var ext4 = Format{Type: "ext4", Mkfs: []string{"-q"}}

// inNamespace reports whether the test may go on to make volumes. If not, it has
// run the test again in a process that may.
func inNamespace(t *testing.T) bool {
	t.Helper()
	if Isolated() {
		return true
	}
	if err := Check(ext4); err != nil {
		require.Empty(t, os.Getenv("SHIPWRECK_NO_SKIP"), "cannot skip: %v", err)
		t.Skip(err)
	}
	cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	out, err := os.Create(filepath.Join(t.TempDir(), "out"))
	require.NoError(t, err)
	cmd.Stdout, cmd.Stderr = out, out
	err = errors.Join(Isolate(t.Context(), cmd), out.Close())
	text, readErr := os.ReadFile(out.Name())
	require.NoError(t, errors.Join(err, readErr), "%s", text)
	require.Contains(t, string(text), "--- PASS: "+t.Name())
	return false
}

func newVolume(t *testing.T) *Volume {
	t.Helper()
	v, err := New(t.Context(), ext4)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, v.Close()) })
	return v
}

// withFakeShutdown returns a volume that counts its ioctls instead of issuing them.
func withFakeShutdown(t *testing.T) (*Volume, *int) {
	t.Helper()
	v, calls := newVolume(t), new(int)
	v.shutdown = func(int) error { *calls++; return nil }
	return v, calls
}

func TestEachConditionOfTheGuardRefusesAlone(t *testing.T) {
	sound := func() shutdownTarget {
		return shutdownTarget{target: 7, loop: 7, backing: fileID{1, 2}, image: fileID{1, 2}, protected: map[string]uint64{"/": 3, "/scratch": 4}}
	}
	require.NoError(t, sound().verify())
	for name, c := range map[string]struct {
		change func(*shutdownTarget)
		want   string
	}{
		"another device":            {func(a *shutdownTarget) { a.target = 8 }, "not on our loop device"},
		"another backing inode":     {func(a *shutdownTarget) { a.backing.inode++ }, "not backed by our image"},
		"another backing device":    {func(a *shutdownTarget) { a.backing.device++ }, "not backed by our image"},
		"the root's device":         {func(a *shutdownTarget) { a.protected["/"] = 7 }, "same device as /"},
		"the temporary directory's": {func(a *shutdownTarget) { a.protected["/scratch"] = 7 }, "same device as /scratch"},
	} {
		t.Run(name, func(t *testing.T) {
			a := sound()
			c.change(&a)
			assert.ErrorContains(t, a.verify(), c.want)
		})
	}
}

func TestGuardOnRealMounts(t *testing.T) {
	if !inNamespace(t) {
		return
	}
	t.Run("our own mount", func(t *testing.T) {
		v, calls := withFakeShutdown(t)
		require.NoError(t, v.CutPower())
		assert.Equal(t, 1, *calls)

		a, err := v.inspect(int(v.image.Fd()))
		require.NoError(t, err)
		assert.Contains(t, a.protected, "/")
		assert.Contains(t, a.protected, os.Getenv(scratchVariable))
		assert.Equal(t, a.image.device, a.protected[v.home])
	})
	t.Run("nothing mounted", func(t *testing.T) {
		v, calls := withFakeShutdown(t)
		require.NoError(t, v.unmount())
		require.ErrorContains(t, v.CutPower(), "not on our loop device")
		assert.Zero(t, *calls)
	})
	t.Run("another volume mounted on top", func(t *testing.T) {
		v, calls := withFakeShutdown(t)
		other, _ := withFakeShutdown(t)
		require.NoError(t, unix.Mount(other.Dir(), v.Dir(), "", unix.MS_BIND, ""))
		t.Cleanup(func() { assert.NoError(t, unix.Unmount(v.Dir(), 0)) })
		require.ErrorContains(t, v.CutPower(), "not on our loop device")
		assert.Zero(t, *calls)
	})
	t.Run("another image behind the device", func(t *testing.T) {
		v, calls := withFakeShutdown(t)
		other, _ := withFakeShutdown(t)
		v.image = other.image
		require.ErrorContains(t, v.CutPower(), "not backed by our image")
		assert.Zero(t, *calls)
	})
}

func TestCutKeepsOnlyWhatWasSynced(t *testing.T) {
	if !inNamespace(t) {
		return
	}
	v := newVolume(t)
	synced, unsynced := filepath.Join(v.Dir(), "synced"), filepath.Join(v.Dir(), "unsynced")
	require.NoError(t, os.WriteFile(synced, []byte("kept"), 0o644))
	require.NoError(t, v.Sync())
	require.NoError(t, os.WriteFile(unsynced, []byte("lost"), 0o644))
	require.NoError(t, v.CutPower())
	require.NoError(t, v.Reboot())

	data, err := os.ReadFile(synced)
	require.NoError(t, err)
	assert.Equal(t, "kept", string(data))
	assert.NoFileExists(t, unsynced)
}

func TestFailedBuildLeavesNothing(t *testing.T) {
	if !inNamespace(t) {
		return
	}
	_, err := New(t.Context(), Format{Type: "ext4", Mkfs: ext4.Mkfs, Options: "no-such-option"})
	require.ErrorContains(t, err, "mounting /dev/loop")
	assert.NoDirExists(t, os.Getenv(scratchVariable))
}

func TestNewRefusesTheSharedNamespace(t *testing.T) {
	for _, scratch := range []string{"", t.TempDir()} {
		t.Setenv(scratchVariable, scratch)
		_, err := New(t.Context(), ext4)
		assert.ErrorContains(t, err, "outside a private mount namespace")
	}
}

func TestCheckSaysWhatIsMissing(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	want := `install xfsprogs: exec: "mkfs.xfs"`
	if os.Geteuid() != 0 {
		want = "needs root"
	}
	assert.ErrorContains(t, Check(Format{Type: "xfs"}), want)
}
