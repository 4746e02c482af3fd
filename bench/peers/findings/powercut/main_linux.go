// Powercut runs reproductions of crash bugs on real ext4, with no simulated disk. It
// needs Linux, root, loop devices, bash and mkfs.ext4, and strace to inject faults.
//
//	go run ./findings/powercut findings/commands/xz.sh
//
// A reproduction is a bash file that defines three functions. Each runs under "set -e"
// in one directory on a new loop-mounted image:
//
//	setup     makes the files, which are then synced
//	workload  runs the program; when it returns, the power is cut
//	check     runs after the remount, and fails if the bug showed
//
// They may call what functions.sh defines. $OUT is a directory outside the image, for
// what must outlast the cut, and holds $HOME. $HERE is the reproduction's directory. Each
// function has no network, and whatever it leaves running is killed when it returns.
//
// A control run comes first, with no injected fault and everything synced before the
// cut. Its check must pass, so that a broken reproduction is not taken for a bug.
//
// Powercut prints how many runs showed each bug. It exits with 1 if one never showed,
// and with 2 if it could not run.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/shipwreck/shipwreck/faults/calibrate/loop"
)

//go:embed functions.sh
var functions string

var (
	runs    = flag.Int("runs", 10, "how many times to run each reproduction")
	wait    = flag.Duration("wait", 0, "make commit_journal sleep this long, such as 6s, and sync nothing")
	options = flag.String("options", "", "ext4's mount `options`")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code, err := run(ctx, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "powercut:", err)
		code = 2
	}
	os.Exit(code)
}

func ext4() loop.Format {
	return loop.Format{Type: "ext4", Mkfs: []string{"-q", "-T", "default", "-b", "4096", "-E", "lazy_itable_init=0,lazy_journal_init=0"}, Options: *options}
}

func run(ctx context.Context, scripts []string) (code int, err error) {
	if len(scripts) == 0 {
		return 0, errors.New("name at least one reproduction")
	}
	if err := loop.Check(ext4()); err != nil {
		return 0, err
	}
	if !loop.Isolated() {
		child := exec.Command("/proc/self/exe", os.Args[1:]...)
		child.Stdout, child.Stderr = os.Stdout, os.Stderr
		err := loop.Isolate(ctx, child)
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
			return exit.ExitCode(), nil // It has said why.
		}
		return 0, err
	}
	for _, script := range scripts {
		shown, err := reproduce(ctx, script)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", script, err)
		}
		fmt.Printf("%s: the bug showed in %d of %d runs\n", script, shown, *runs)
		if shown == 0 {
			code = 1
		}
	}
	return code, nil
}

// reproduce counts the runs whose check failed, and prints what the first of them said.
func reproduce(ctx context.Context, script string) (shown int, err error) {
	script, err = filepath.Abs(script)
	if err != nil {
		return 0, err
	}
	failure, err := runOnce(ctx, script, true)
	if err := errors.Join(failure, err); err != nil {
		return 0, fmt.Errorf("in the control run: %w", err)
	}
	for range *runs {
		failure, err := runOnce(ctx, script, false)
		if err != nil {
			return 0, err
		}
		if failure != nil {
			if shown++; shown == 1 {
				fmt.Print(failure)
			}
		}
	}
	return shown, nil
}

// runOnce returns the check's failure apart from any error that kept it from running.
func runOnce(ctx context.Context, script string, control bool) (failure, err error) {
	volume, err := loop.New(ctx, ext4())
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, volume.Close()) }()
	out, err := os.MkdirTemp("", "powercut-out")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(out)) }()
	dir, home := filepath.Join(volume.Dir(), "dir"), filepath.Join(out, "home")
	if err := errors.Join(os.Mkdir(dir, 0o755), os.Mkdir(home, 0o700)); err != nil {
		return nil, err
	}
	env := []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "OUT=" + out, "HERE=" + filepath.Dir(script),
		"UNRELATED=" + filepath.Join(volume.Dir(), "unrelated"), fmt.Sprint("WAIT=", wait.Seconds()),
	}
	if control {
		env = append(env, "CONTROL=1", "WAIT=0")
	}
	call := func(function string) error { return callFunction(ctx, script, function, dir, env) }

	steps := []func() error{func() error { return call("setup") }, volume.Sync, func() error { return call("workload") }}
	if control {
		steps = append(steps, volume.Sync)
	}
	for _, step := range append(steps, volume.CutPower, volume.Reboot) {
		if err := step(); err != nil {
			return nil, err
		}
	}
	failure = call("check")
	if exit, ok := errors.AsType[*exec.ExitError](failure); failure != nil && (!ok || !exit.Exited()) {
		return nil, failure // It was stopped, or never started.
	}
	return failure, nil
}

// callFunction runs one function of a reproduction. As the first process of its own PID
// namespace, the shell takes all others with it, so none keeps the image busy.
func callFunction(ctx context.Context, script, function, dir string, env []string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-ec", functions+`. "$0"; "$1"`, script, function)
	cmd.Dir, cmd.Env = dir, env
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", function, err, output)
	}
	return nil
}
