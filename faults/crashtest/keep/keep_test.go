package keep_test

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/keep"
)

// record plays two scripts of steps such as "write f text" in /dir, and records the second.
func record(setup, workload string) (faults.Recording, map[string]bool) {
	disk := faults.New(faults.Options{Profile: faults.Ext4})
	var recorder faults.Recorder
	p := disk.Process(faults.ProcessOptions{Before: recorder.Before})
	read := map[string]bool{}
	play := func(script string) {
		for step := range strings.SplitSeq(script, ";") {
			words := append(strings.Fields(step), "", "", "")
			name, other := path.Join("/dir", words[1]), path.Join("/dir", words[2])
			open := func(flag int, use func(afero.File) error) error {
				f, err := p.OpenFile(name, flag, 0o644)
				if err != nil {
					return err
				}
				return errors.Join(use(f), f.Close())
			}
			write := func(f afero.File) error { _, err := f.WriteString(words[2]); return err }
			var err error
			switch words[0] {
			case "write":
				err = open(os.O_WRONLY|os.O_CREATE|os.O_TRUNC, write)
			case "save":
				err = open(os.O_WRONLY|os.O_CREATE|os.O_TRUNC, func(f afero.File) error { return errors.Join(write(f), f.Sync()) })
			case "append":
				err = open(os.O_WRONLY|os.O_CREATE|os.O_APPEND, write)
			case "overwrite":
				err = open(os.O_WRONLY, write)
			case "cut":
				err = open(os.O_WRONLY, func(f afero.File) error { return f.Truncate(2) })
			case "read":
				read[name] = true
			case "rm":
				err = p.RemoveAll(name)
			case "mv":
				err = p.Rename(name, other)
			case "ln":
				err = p.Link(name, other)
			case "symlink":
				err = p.SymlinkIfPossible(words[2], name)
			case "mkdir":
				err = p.MkdirAll(name, 0o755)
			}
			if err != nil {
				panic(err)
			}
		}
	}
	play("mkdir .;" + setup)
	disk.Sync()
	recorder.Start(disk, nil)
	play(workload)
	return recorder.Stop(), read
}

// failures returns what the check says of each state that it refuses.
func failures(check *keep.Check, recording faults.Recording) (all []string) {
	for _, point := range recording.Points {
		states, _ := point.Crash.States(faults.Limit{States: 100})
		for _, state := range states {
			if failure := check.Judge(state.Boot(faults.Options{})).Failure; failure != "" {
				all = append(all, failure)
			}
		}
	}
	return all
}

func TestTheRule(t *testing.T) {
	const ab = "write a alpha; write b beta"
	for _, c := range []struct {
		name, setup, workload string
		replaced              int
		// failure is part of what is said of some state, and empty if all pass.
		failure string
	}{
		{"gzip", ab, "read a; write a.gz ZA; rm a", 1, "the old data of a (5 bytes) is gone, and a.gz is empty"},
		{"gzip with syncs, beside a log", ab, "read a; read b; append log starting; save a.gz ZA; rm a; append log more; save b.gz ZB; rm b", 2, ""},
		{"gzip that syncs one of two", ab, "read a; read b; save a.gz ZA; rm a; write b.gz ZB; rm b", 2, "of b (4 bytes) is gone, and b.gz"},
		{"names that begin alike", "write a alpha; write a.1 beta", "read a; read a.1; save a.gz ZA; rm a; save a.1.gz ZB; rm a.1", 2, ""},
		{"gunzip beside a log", "write a.gz ZA", "read a.gz; write log text; save a alpha; rm a.gz", 1, ""},
		{"another directory", "mkdir x; mkdir y; write x/i one; write y/i two", "read x/i; read y/i; mkdir o/x; mkdir o/y; write log text; save o/x/i.z Z1; rm x; save o/y/i.z Z2; rm y", 2, ""},
		{"tar and rm", ab, "read a; read b; write x.tar TAR; rm a; rm b", 2, "x.tar is empty"},
		{"tar, sync and a verbose rm", ab, "read a; read b; save x.tar TARTARTARTARTARTARTAR; rm a; append log a; rm b; write done later", 2, ""},
		{"one archive after another", ab, "read a; read b; save x ZA; rm a; write y ZB; rm b", 2, "of b (4 bytes) is gone, and y"},
		{"split with one piece unsynced", ab, "read a; write xaa lp; save xab ha; rm a", 1, "xaa"},
		{"removed before its successor is written", ab, "read a; rm a; save x ZA", 1, "x is missing"},
		{"a pid file, and then other work", ab, "read a; rm a; read b; save out ZB", 0, ""},
		{"a stamp after a removal", "write a alphaalphaalphaalpha", "read a; rm a; write stamp 1", 0, ""},
		{"a checksum with a like name", ab, "read a; write backup ZAZAZAZAZAZAZAZAZA; save a.md5 5; rm a", 1, "backup is empty"},
		{"split with a small last piece", ab, "read a; save xaa ZAZAZAZAZAZAZAZAZA; write xab Z; rm a", 1, "xab is"},
		{"two files that get the same bytes", ab, "save t new; mv t a; write b new", 2, "of b (4 bytes) is gone, and b is empty"},
		{"read under a later name", ab, "mv a t; read t; write z ZA; rm t", 1, "z is empty"},
		{"read in a renamed directory", "mkdir d; write d/a alpha", "mv d e; read e/a; write z ZA; rm e", 1, "z is empty"},
		{"removed unread", ab, "write x new; rm a", 0, ""},
		{"read and removed, with nothing written", ab, "read a; rm a", 0, ""},
		{"emptied on purpose", ab, "write a", 0, ""},
		{"cut on purpose", ab, "cut a", 1, ""},
		{"overwritten by a copy", ab, "read a; write b alpha", 1, "of b (4 bytes) is gone, and b is empty"},
		{"replaced by a whole copy", ab, "read a; save t alpha; mv t b", 1, ""},
		{"replaced by a file that was there", ab, "mv a b", 2, ""},
		{"replaced by a hard link", ab, "ln a t; mv t b", 1, ""},
		{"the tail of a rewrite comes first", ab, "append a tail; overwrite a ALPHA", 1, "a has the right size and the wrong bytes"},
		{"appended to and then compressed", ab, "append a tail; read a; save a.gz ZA; rm a", 1, ""},
		{"copied and emptied", ab, "read a; write a.1 alpha; write a", 1, "a.1 is empty"},
		{"append", ab, "append a more", 0, ""},
		{"moved and appended to", ab, "mv a c; append c more", 1, ""},
		{"moved and rewritten", ab, "mv a c; save c new", 1, "c is empty"},
		{"copied, appended to and removed", ab, "save c alphamore; rm a", 1, ""},
		{"mv", ab, "mv a c", 1, ""},
		{"mv by copying", ab, "read a; write c alpha; rm a", 1, "and c is empty"},
		{"sed -i with a sync", ab, "read a; save tmp new; mv tmp a", 1, ""},
		{"a whole temporary file", ab, "read a; save tmp new; rm a; mv tmp a", 1, ""},
		{"an unsynced temporary file", ab, "read a; write tmp new; rm a; mv tmp a", 1, "a is missing"},
		{"sed -i.bak", ab, "read a; write tmp new; mv a a.bak; mv tmp a", 1, ""},
		{"sort -o", ab, "read a; save a aahlp", 1, "a is empty"},
		{"written in two parts", ab, "write a aah; append a lp", 1, "a has only 3 of its 5 bytes"},
		{"rewritten with equal bytes", ab, "read a; save a alpha", 1, "a is empty"},
		{"one of two equal files", "write a same; write b same", "read a; write a.gz Z; rm a", 1, ""},
		{"both of two equal files", "write a same; write b same", "read a; read b; write a.gz Z; rm a; write b.gz Z; rm b", 2, "a.gz"},
		{"swapped by renames", ab, "mv a t; mv b a; mv t b", 2, ""},
		{"swapped through memory", ab, "read a; read b; save a beta; save b alpha", 2, "of a (5 bytes) is gone"},
		{"a hard link keeps the data", ab + "; ln a c", "rm a; write a new", 1, ""},
		{"a hard link shares a rewrite", ab + "; ln a c", "save c new", 1, "a is empty"},
		{"a symbolic link made again", ab + "; symlink l a", "rm l; symlink l b", 1, "l is missing"},
		{"a symbolic link renamed into place", ab + "; symlink l a", "symlink t b; mv t l", 1, ""},
		{"a file is not a link to that name", "write f b; symlink l b", "save f new", 1, "of f (1 byte) is gone"},
		{"a directory renamed", "mkdir d; write d/a alpha", "mv d e", 1, ""},
		{"a directory replaced", "mkdir d; write d/a alpha", "rm d; mkdir d; save d/a new", 1, "d/a is missing"},
		{"an odd name", "write \x1b[1m old", "save \x1b[1m new", 1, `"\x1b[1m" is empty`},
	} {
		recording, read := record(c.setup, c.workload)
		check := keep.New(recording, read)
		got := failures(check, recording)
		if found := slices.ContainsFunc(got, func(s string) bool { return strings.Contains(s, c.failure) }); found != (c.failure != "") {
			t.Errorf("%s: got %q, want %q", c.name, got, c.failure)
		}
		if check.Replaced() != c.replaced || check.Old() == 0 {
			t.Errorf("%s: %d of %d files were replaced, want %d", c.name, check.Replaced(), check.Old(), c.replaced)
		}
	}
}

func TestASavedCheckSaysTheSame(t *testing.T) {
	for _, workload := range []string{"read a; write y lp; write x ha; rm a; rm c", "write c new", "write d alpha; rm a; rm c", "write a beta", "append a tail; overwrite a ALPHA"} {
		recording, read := record("write a alpha; ln a c; write b beta", workload)
		check, end := keep.New(recording, read), recording.Points[len(recording.Points)-1].Crash
		states, _ := end.States(faults.Limit{})
		bad := slices.IndexFunc(states, func(s *faults.State) bool { return check.Judge(s.Boot(faults.Options{})).Failure != "" })
		dir := t.TempDir()
		if err := check.Save(dir, states[bad].Boot(faults.Options{})); err != nil {
			t.Fatal(err)
		}
		loaded, err := keep.Load(dir)
		if err != nil {
			t.Fatal(err)
		}
		if got, want := failures(loaded, recording), failures(check, recording); !slices.Equal(got, want) {
			t.Errorf("%s: the saved check says %q, want %q", workload, got, want)
		}
	}
}

func TestEachCheckThatLooksRefusesAWreck(t *testing.T) {
	recording, _ := record("write a alpha", "save a.gz ZAZA; rm a")
	for name, passes := range map[string]func(a, gz string, both bool) bool{
		"something is there": func(a, gz string, _ bool) bool { return a+gz != "" },
		"the promise":        func(a, _ string, _ bool) bool { return a == "" },
		"the bytes":          func(_, gz string, _ bool) bool { return strings.Trim(gz, "ZA") == "" },
		"the length":         func(_, gz string, _ bool) bool { return len(gz)%4 == 0 },
		"never both":         func(_, _ string, both bool) bool { return !both },
	} {
		refused := false
		for disk := range keep.Wrecks(recording) {
			p := disk.Process(faults.ProcessOptions{})
			if _, err := p.Stat("/dir"); err != nil {
				t.Fatal(err)
			}
			a, aErr := afero.ReadFile(p, "/dir/a")
			gz, gzErr := afero.ReadFile(p, "/dir/a.gz")
			refused = refused || !passes(string(a), string(gz), aErr == nil && gzErr == nil)
		}
		if !refused {
			t.Errorf("a check of %q passes every wreck", name)
		}
	}
}

func BenchmarkThousandsOfFiles(b *testing.B) {
	var setup, workload strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&setup, "write f%d old%d.;", i, i)
		fmt.Fprintf(&workload, "read f%d; save f%d.gz new%d; rm f%d;", i, i, i, i)
	}
	recording, read := record(setup.String(), workload.String())
	b.Run("New", func(b *testing.B) {
		for b.Loop() {
			keep.New(recording, read)
		}
	})
	check, halfway := keep.New(recording, read), recording.Points[len(recording.Points)/2].Crash
	b.Run("Judge", func(b *testing.B) {
		for b.Loop() {
			if failure := check.Judge(halfway.AfterKill(faults.Options{})).Failure; failure != "" {
				b.Fatal(failure)
			}
		}
	})
}

func Example() {
	recording, read := record("write f text", "read f; write f.gz packed; rm f")
	fmt.Println(slices.Max(failures(keep.New(recording, read), recording)))
	// Output: the old data of f (4 bytes) is gone, and f.gz is empty
}
