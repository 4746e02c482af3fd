package main

import (
	"io"
	"net"
	"os/exec"
	"regexp"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/broker"
)

// A brokerSite runs one broker after another on the same directory. Clients reach
// them through a relay, because a dead broker's port is free for anyone to take.
type brokerSite struct {
	*site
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

func newBrokerSite(t *testing.T, flags ...string) *brokerSite {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s := &brokerSite{site: newSite(t), flags: flags, address: listener.Addr().String()}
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
func (s *brokerSite) relay(client net.Conn) {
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
func (s *brokerSite) command(stdin io.Reader, name string, args ...string) *shipProcess {
	s.t.Helper()
	other := *s.site
	other.adjust = func(cmd *exec.Cmd) { cmd.Args[1], cmd.Stdin, cmd.Stdout = name, stdin, cmd.Stderr }
	return other.launch(args...)
}

func (s *brokerSite) up() {
	s.t.Helper()
	s.process = s.command(nil, "broker", append([]string{"--dir", "data", "--listen", "127.0.0.1:0"}, s.flags...)...)
	s.retarget(s.logged(`msg=listening address=(\S+) `))
}

func (s *brokerSite) retarget(address string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.target = address; s.retargeted != nil {
		s.retargeted(address != "")
	}
}

func (s *brokerSite) logged(pattern string) string {
	s.t.Helper()
	wanted := regexp.MustCompile(pattern)
	s.process.await(pattern, func() bool { return wanted.MatchString(s.process.log()) })
	return wanted.FindStringSubmatch(s.process.log())[1]
}

func (s *brokerSite) killBroker() {
	s.t.Helper()
	s.retarget("")
	s.process.kill()
}

func (s *brokerSite) client() *broker.Client {
	client := broker.NewClient(s.address)
	s.t.Cleanup(func() { _ = client.Close() })
	return client
}

// console runs a command that must succeed, and returns its output.
func (s *brokerSite) console(stdin io.Reader, name string, args ...string) string {
	s.t.Helper()
	return s.command(stdin, name, append(args, "--broker", s.address, "--timeout", patience.String())...).exits(exitOK)
}
