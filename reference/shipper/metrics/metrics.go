// Package metrics serves a shipper's counters in expvar's format.
//
// GET /debug/vars returns the process's expvar variables, and those given to
// Serve. There is no authentication, so only loopback addresses are accepted,
// and "cmdline" is left out because a sink's URL can hold a password.
//
// Its names may change from one release to the next.
package metrics

import (
	"encoding/json"
	"errors"
	"expvar"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"time"
)

// A Server answers requests until it is closed.
type Server struct {
	address net.Addr
	server  http.Server
	done    chan error
}

// An Address is a port on a loopback interface. The zero value is not one.
type Address struct{ endpoint netip.AddrPort }

// ParseAddress reads one such as "127.0.0.1:9100". Port 0 stands for a free one.
func ParseAddress(text string) (Address, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		return Address{}, err
	}
	if host == "localhost" {
		host = "127.0.0.1"
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return Address{}, fmt.Errorf("the port %q is not from 0 to 65535", port)
	}
	ip, err := netip.ParseAddr(host)
	if err != nil || !ip.IsLoopback() {
		return Address{}, fmt.Errorf("%q is not a loopback address, such as 127.0.0.1:%s", text, port)
	}
	return Address{netip.AddrPortFrom(ip, uint16(number))}, nil
}

// Serve listens on address. It calls the counters from goroutines of its own.
func Serve(address Address, counters map[string]expvar.Func) (*Server, error) {
	if !address.endpoint.IsValid() {
		return nil, errors.New("serve metrics: no address was given")
	}
	listener, err := net.Listen("tcp", address.endpoint.String())
	if err != nil {
		return nil, fmt.Errorf("serve metrics: %w", err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /debug/vars", func(w http.ResponseWriter, _ *http.Request) {
		// The counters are not published globally, since a name can be published
		// only once and a process may open many shippers.
		variables := map[string]json.RawMessage{}
		expvar.Do(func(variable expvar.KeyValue) {
			if variable.Key != "cmdline" {
				variables[variable.Key] = json.RawMessage(variable.Value.String())
			}
		})
		for name, counter := range counters {
			variables[name] = json.RawMessage(counter.String())
		}
		w.Header().Set("Content-Type", "application/json")
		// A client that has left needs no answer.
		_ = json.NewEncoder(w).Encode(variables)
	})
	s := &Server{address: listener.Addr(), done: make(chan error, 1)}
	s.server = http.Server{Handler: routes, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second}
	go func() {
		s.done <- s.server.Serve(listener)
		close(s.done)
	}()
	return s, nil
}

// Addr returns the address that the server listens on.
func (s *Server) Addr() net.Addr { return s.address }

// Close stops the server, and reports if it had stopped by itself.
func (s *Server) Close() error {
	err := s.server.Close()
	if stopped := <-s.done; stopped != nil && !errors.Is(stopped, http.ErrServerClosed) {
		err = stopped
	}
	if err != nil {
		return fmt.Errorf("serve metrics: %w", err)
	}
	return nil
}
