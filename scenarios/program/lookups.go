package program

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/shipwreck/shipwreck/faults/process"
)

// standIn is an address at which nothing listens.
func standIn(nth int) netip.Addr { return netip.AddrFrom4([4]byte{127, 53, byte(nth >> 8), byte(nth)}) }

// answerLookups serves names in an isolated network until stop is called. The address that a name
// gets shows in the connection that follows, which tells the port as well.
func (o *observer) answerLookups(s *process.Supervisor) (stop func()) {
	stop = func() {}
	if o == nil || s == nil {
		return stop
	}
	// Without it, the activity lacks only the names.
	socket, err := s.Socket(syscall.SOCK_DGRAM)
	if err != nil {
		return stop
	}
	defer socket.Close()
	if syscall.Bind(int(socket.Fd()), &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: dnsPort}) != nil {
		return stop
	}
	conn, err := net.FilePacketConn(socket)
	if err != nil {
		return stop
	}
	go func() {
		for query := make([]byte, 1500); ; {
			n, from, err := conn.ReadFrom(query)
			if err != nil {
				return
			}
			_, _ = conn.WriteTo(o.answer(query[:n]), from)
		}
	}()
	return func() { conn.Close() }
}

const dnsPort = 53

func (o *observer) answer(query []byte) []byte {
	var m dnsmessage.Message
	if m.Unpack(query) != nil || len(m.Questions) != 1 {
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	q := m.Questions[0]
	if m.Response, m.RecursionAvailable, m.Additionals = true, true, nil; q.Type == dnsmessage.TypeA && len(o.names) < mostObserved {
		o.names = append(o.names, strings.TrimSuffix(q.Name.String(), "."))
		m.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: standIn(len(o.names)).As4()},
		}}
	}
	answer, _ := m.Pack() // It was read a moment ago.
	return answer
}

func (o *observer) named(address netip.AddrPort) string {
	for i, name := range o.names {
		if standIn(i+1) == address.Addr() {
			return net.JoinHostPort(name, strconv.Itoa(int(address.Port())))
		}
	}
	return address.String()
}
