package main

import (
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/shipwreck/shipwreck/internal/slow"
)

func TestMain(m *testing.M) {
	slow.SideBySide()
	testscript.Main(m, map[string]func(){"shipwreck": main})
}

func TestCommandLine(t *testing.T) {
	t.Parallel()
	runScripts(t, "testdata")
}

func runScripts(t *testing.T, dir string) {
	t.Helper()
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Values[scriptTest{}] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": status,
			"needs":  needs,
			"hidden": hidden,
		},
	})
}

// scriptTest is the key under which a script keeps its test.
type scriptTest struct{}

// status N ARG… runs shipwreck, which must exit with N.
func status(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	err := ts.Exec("shipwreck", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// hidden DIR fails if a piece of $API_TOKEN is in the last command's output, or in a file there.
func hidden(ts *testscript.TestScript, _ bool, args []string) {
	texts := map[string]string{"stdout": ts.ReadFile("stdout"), "stderr": ts.ReadFile("stderr")}
	ts.Check(filepath.WalkDir(ts.MkAbs(args[0]), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			texts[path] = ts.ReadFile(path)
		}
		return err
	}))
	const piece = 8
	token := ts.Getenv("API_TOKEN")
	for _, form := range []string{token, base64.StdEncoding.EncodeToString([]byte("user:" + token))[piece:]} {
		for name, text := range texts {
			for i := 0; i+piece <= len(form); i++ {
				if strings.Contains(text, form[i:i+piece]) {
					ts.Fatalf("%s has %q", name, form[i:i+piece])
				}
			}
		}
	}
}

// needs PROGRAM TEXT skips the script unless the program's --version says TEXT.
func needs(ts *testscript.TestScript, _ bool, args []string) {
	if version, _ := exec.Command(args[0], "--version").Output(); strings.Contains(string(version), args[1]) {
		return
	}
	if os.Getenv("SHIPWRECK_NO_SKIP") != "" {
		ts.Fatalf("%s from %s is not installed", args[0], args[1])
	}
	ts.Value(scriptTest{}).(testscript.T).Skip(args[0] + " from " + args[1] + " is not installed")
}
