package taildir_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/taildir"
)

// newRealRig follows job.log on the real disk, where the kernel has hints to give.
func newRealRig(t *testing.T) (r *rig, path string) {
	t.Helper()
	r, path = newRig(t, ""), filepath.Join(t.TempDir(), "job.log")
	r.now, r.options.Groups[0].Glob = time.Now(), path
	var err error
	r.source, err = taildir.New(afero.NewOsFs(), r.options)
	r.must(err)
	r.must(r.source.Resume(nil))
	t.Cleanup(func() { assert.NoError(t, r.source.Close()) })
	return r, path
}

// save writes the file until the disk's clock has given it a new time.
func (r *rig) save(path, text string) {
	before, err := os.Stat(path)
	for {
		r.must(os.WriteFile(path, []byte(text), 0o644))
		if after, _ := os.Stat(path); err != nil || after.ModTime().After(before.ModTime()) {
			return
		}
	}
}

func TestTheSameTextWrittenAgainIsNew(t *testing.T) {
	for name, write := range map[string]func(r *rig, path string){
		"in place":        func(r *rig, path string) { r.save(path, "done\n") },
		"after a removal": func(r *rig, path string) { _ = os.Remove(path); r.save(path, "done\n") },
	} {
		t.Run(name, func(t *testing.T) {
			r, path := newRealRig(t)
			for range 5 {
				write(r, path)
				r.wait(2 * time.Second)
				r.expect("done")
			}
			assert.NotContains(t, r.log.String(), "WARN")
		})
	}
}

func TestATouchIsNoRewrite(t *testing.T) {
	r, path := newRealRig(t)
	r.save(path, "done\n")
	r.expect("done")
	later := time.Now().Add(time.Second)
	r.must(os.Chtimes(path, later, later))
	r.wait(5 * time.Second)
	r.expect()
	assert.NotContains(t, r.log.String(), "WARN")
}

func TestAWriterIsFollowedPastTheEndOfItsFilesName(t *testing.T) {
	for name, end := range map[string]func(r *rig, path string){
		"renamed": func(r *rig, path string) { r.must(os.Rename(path, path+".1")) },
		"removed": func(r *rig, path string) { r.must(os.Remove(path)) },
		"edited": func(r *rig, path string) {
			r.save(path+"-sed", "one\n")
			r.must(os.Rename(path+"-sed", path))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, path := newRealRig(t)
			writer, err := os.Create(path)
			r.must(err)
			write := func(text string) {
				_, err := writer.WriteString(text)
				r.must(err)
				r.wait(time.Hour)
			}
			write("one\n")
			end(r, path)
			write("tw")
			r.expect("one")
			write("o\nlast")
			r.expect("two")
			r.must(writer.Close())
			r.wait(5 * time.Second)
			r.expect("last")
			r.wait(time.Hour)
			require.Zero(t, r.source.Stats().Open)
		})
	}
}

func TestAnOpenFileShowsWhereItsLogIsRotatedTo(t *testing.T) {
	r, path := newRealRig(t)
	far := filepath.Join(t.TempDir(), "job.log")
	r.save(path, "one\n")
	r.expect("one")
	r.must(os.Rename(path, far+".2"))
	r.save(path, "two\n")
	r.must(os.Rename(path, far+".1"))
	r.wait(time.Second)
	r.expect("two")
}

// A read can come between a scan and the write that fills NULs in, and so see the text before any
// scan has seen its time.
func TestTextInThePlaceOfNULsIsNoRewriteThoughItsTimeComesLate(t *testing.T) {
	r, path := newRealRig(t)
	r.save(path, "one\n\x00\x00\x00\x00")
	r.expect("one")
	r.wait(2 * time.Second)
	before, err := os.Stat(path)
	r.must(err)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	r.must(err)
	defer file.Close()
	_, err = file.WriteAt([]byte("two\n"), 4)
	r.must(err)
	r.must(os.Chtimes(path, time.Time{}, before.ModTime()))
	r.expect("two")
	for after := before; !after.ModTime().After(before.ModTime()); after, _ = file.Stat() {
		_, err = file.WriteAt([]byte("two\n"), 4)
		r.must(err)
	}
	r.wait(5 * time.Second)
	r.expect()
}

func TestALineThatIsFinishedThroughAMapJustBeforeItsWriterGoesIsNotCut(t *testing.T) {
	r, path := newRealRig(t)
	r.save(path, "one\nabc"+strings.Repeat("\x00", 100))
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	r.must(err)
	r.expect("one")
	r.must(os.Rename(path, path+".1"))
	r.wait(10 * time.Second)
	mapped, err := os.OpenFile(path+".1", os.O_RDWR, 0)
	r.must(err)
	pages, err := syscall.Mmap(int(mapped.Fd()), 0, 107, syscall.PROT_WRITE, syscall.MAP_SHARED)
	r.must(err)
	// Only the first store to a page moves the file's times.
	pages[0] = 'o'
	r.wait(10 * time.Second)
	copy(pages[7:], "def\ntwo\n")
	r.must(errors.Join(syscall.Munmap(pages), mapped.Close(), file.Close()))
	r.wait(time.Minute)
	r.expect("abcdef", "two")
}

func TestOnlyAFollowedFileOrANewNameIsAChange(t *testing.T) {
	r, path := newRealRig(t)
	other := filepath.Join(filepath.Dir(path), "notes")
	r.save(other, "")
	r.save(path, "one\n")
	r.wait(time.Second)
	r.expect("one")
	changed := func(within time.Duration) bool {
		ctx, cancel := context.WithTimeout(t.Context(), within)
		defer cancel()
		return r.source.AwaitChange(ctx)
	}
	r.save(other, "text")
	assert.False(t, changed(20*time.Millisecond))
	r.save(path, "one\ntwo\n")
	assert.True(t, changed(time.Minute))
	r.wait(time.Second)
	r.expect("two")
	assert.False(t, changed(20*time.Millisecond), "a scan has seen that")
	r.must(os.Rename(other, other+".moved"))
	assert.True(t, changed(time.Minute))
}
