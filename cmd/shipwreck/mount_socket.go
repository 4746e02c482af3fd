package main

import (
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/internal/usertext"
)

// A mounted disk is controlled through a unix socket: one list of words for each
// connection, and then one mountAnswer, both in gob. The socket's name holds the
// version of this exchange.
type mountAnswer struct {
	Lines []string
	Err   string
}

// controlSocket returns the socket for a mount on dir, in a directory that only this
// user can enter. TMPDIR is not used, since two shells may disagree about it.
func controlSocket(dir string) (string, error) {
	private := fmt.Sprintf("/tmp/shipwreck-%d", os.Geteuid())
	if err := os.Mkdir(private, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("making a place for the mount's socket: %w", err)
	}
	info, err := os.Lstat(private)
	if err != nil {
		return "", err
	}
	if !info.IsDir() || info.Mode().Perm()&0o077 != 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return "", fmt.Errorf("%s must be a directory of your own with mode 0700, to hold the mount's socket", private)
	}
	sum := sha256.Sum256([]byte(mountPoint(dir)))
	return filepath.Join(private, fmt.Sprintf("mount1-%x", sum[:16])), nil
}

// mountPoint gives each spelling of a directory the same name. Unlike
// [filepath.EvalSymlinks] it never stats the directory, which a fault could fail.
func mountPoint(dir string) string {
	const mostLinks = 40
	parent, _ := syscall.Getwd() // Without one, a relative name is an error later.
	for range mostLinks {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(parent, dir)
		}
		dir = filepath.Clean(dir)
		var err error
		if parent, err = filepath.EvalSymlinks(filepath.Dir(dir)); err != nil {
			break
		}
		named := filepath.Join(parent, filepath.Base(dir))
		if dir, err = os.Readlink(named); err != nil {
			return named
		}
	}
	return dir
}

func listenForActions(dir string) (net.Listener, error) {
	socket, err := controlSocket(dir)
	if err != nil {
		return nil, err
	}
	if conn, err := net.Dial("unix", socket); err == nil {
		conn.Close()
		return nil, fmt.Errorf("a disk is already mounted on %s", dir)
	}
	_ = os.Remove(socket) // A killed server leaves its socket. Listen reports any other trouble.
	return net.Listen("unix", socket)
}

// serveActions returns when the listener fails or is closed.
func serveActions(listener net.Listener, perform func([]string) ([]string, error)) error {
	const timeout, longest = 5 * time.Second, 1 << 20
	for {
		conn, err := listener.Accept()
		if err != nil {
			return fmt.Errorf("waiting for actions: %w", err)
		}
		// A client that stalls or goes away harms only itself.
		_ = conn.SetReadDeadline(time.Now().Add(timeout))
		var words []string
		if gob.NewDecoder(io.LimitReader(conn, longest)).Decode(&words) == nil && len(words) > 0 {
			var answer mountAnswer
			if answer.Lines, err = perform(words); err != nil {
				answer.Err = err.Error()
			}
			_ = conn.SetWriteDeadline(time.Now().Add(timeout))
			_ = gob.NewEncoder(conn).Encode(answer)
		}
		conn.Close()
	}
}

func sendMountAction(ctx context.Context, out io.Writer, dir string, words []string) error {
	if err := checkMountAction(words); err != nil {
		return err
	}
	socket, err := controlSocket(dir)
	if err != nil {
		return err
	}
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return fmt.Errorf("you have no disk mounted on %s; start one with: shipwreck mount DIR", dir)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	var answer mountAnswer
	if err = gob.NewEncoder(conn).Encode(words); err == nil {
		err = gob.NewDecoder(conn).Decode(&answer)
	}
	if err != nil {
		return cli.ExitError{Status: cli.ExitInconclusive, Cause: fmt.Errorf("the disk on %s did not answer: %w", dir, err)}
	}
	for _, line := range answer.Lines {
		if _, err := fmt.Fprintln(out, usertext.Printable(line)); err != nil {
			return err
		}
	}
	if answer.Err != "" {
		return errors.New(answer.Err)
	}
	return nil
}
