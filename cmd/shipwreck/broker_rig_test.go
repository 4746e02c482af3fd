package main

import (
	"io"
	"net"
	"os/exec"
	"regexp"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/reference/broker"
)

// A brokerDir runs one broker after another on the same directory. Clients reach
// them through a relay, because a dead broker's port is free for anyone to take.
type brokerDir struct {
	*workDir
	flags   []string
	process *shipProcess
	// address is the relay's.
	address string

	mu sync.Mutex
	// target is the broker's address, or empty while there is none.
	target string
	// retargeted, if set, is called at the very moment that a broker comes or goes.
	retargeted func(up bool)
}

func newBrokerDir(t *testing.T, flags ...string) *brokerDir {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s := &brokerDir{workDir: newWorkDir(t), flags: flags, address: listener.Addr().String()}
	var relays sync.WaitGroup
	relays.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			relays.Go(func() { s.relay(conn) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		relays.Wait()
	})
	return s
}

// relay passes on a failure of either end by closing the other.
func (s *brokerDir) relay(client net.Conn) {
	defer client.Close()
	s.mu.Lock()
	target := s.target
	s.mu.Unlock()
	if target == "" {
		return
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, server)
}

// command starts any command but ship.
func (s *brokerDir) command(stdin io.Reader, name string, args ...string) *shipProcess {
	s.t.Helper()
	other := *s.workDir
	other.adjust = func(cmd *exec.Cmd) { cmd.Args[1], cmd.Stdin, cmd.Stdout = name, stdin, cmd.Stderr }
	return other.launch(args...)
}

func (s *brokerDir) up() {
	s.t.Helper()
	s.process = s.command(nil, "broker", append([]string{"--dir", "data", "--listen", "127.0.0.1:0"}, s.flags...)...)
	s.retarget(s.logged(`msg=listening address=(\S+) `))
}

func (s *brokerDir) retarget(address string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.target = address; s.retargeted != nil {
		s.retargeted(address != "")
	}
}

func (s *brokerDir) logged(pattern string) string {
	s.t.Helper()
	wanted := regexp.MustCompile(pattern)
	s.process.await(pattern, func() bool { return wanted.MatchString(s.process.log()) })
	return wanted.FindStringSubmatch(s.process.log())[1]
}

func (s *brokerDir) killBroker() {
	s.t.Helper()
	s.retarget("")
	s.process.kill()
}

func (s *brokerDir) client() *broker.Client {
	client := broker.NewClient(s.address)
	s.t.Cleanup(func() { _ = client.Close() })
	return client
}

// console runs a command that must succeed, and returns its output.
func (s *brokerDir) console(stdin io.Reader, name string, args ...string) string {
	s.t.Helper()
	return s.command(stdin, name, append(args, "--broker", s.address, "--timeout", patience.String())...).exits(cli.ExitOK)
}
