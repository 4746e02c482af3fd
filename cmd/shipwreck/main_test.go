package main

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"shipwreck": main})
}

func TestCommandLine(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Values[scriptTest{}] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": status,
			"needs":  needs,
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
