package process

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
)

// Go cannot set a limit between fork and exec, and a supervisor that lowered its own could not
// raise it again. So a command with a limit begins as this binary, which sets it and then becomes
// the command. A shell would do as well, but it changes the environment.
const limiterName = "shipwreck-limiter"

// Like a supervisor, it cannot wait for main.
func init() {
	if len(os.Args) > 3 && os.Args[0] == limiterName {
		fmt.Fprintln(os.Stderr, limiterName+":", execLimited(os.Args[1], os.Args[2], os.Args[3:]))
		os.Exit(1)
	}
}

// limited returns the file and the arguments that start the command under its limit.
func (c Command) limited() (path string, args []string) {
	if c.Descriptors == 0 {
		return c.Path, c.Args
	}
	self, _ := Executable() // The supervisor was started by it.
	return self, append([]string{limiterName, strconv.Itoa(c.Descriptors), c.Path}, c.Args...)
}

// execLimited returns only if it fails.
func execLimited(descriptors, path string, args []string) error {
	var limit syscall.Rlimit
	if _, err := fmt.Sscan(descriptors, &limit.Cur); err != nil {
		return err
	}
	limit.Max = limit.Cur
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return fmt.Errorf("limiting open files to %s: %w", descriptors, err)
	}
	return fmt.Errorf("starting %s: %w", path, syscall.Exec(path, args, os.Environ()))
}
