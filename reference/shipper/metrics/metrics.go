// Package metrics serves a shipper's counters in expvar's format.
//
// GET /debug/vars returns the process's expvar variables, and shipper.Stats
// under the name "shipper". There is no authentication, so only loopback
// addresses are accepted, and "cmdline" is left out because a sink's URL can
// hold a password.
package metrics

import (
	"encoding/json"
	"errors"
	"expvar"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/shipwreck/shipwreck/reference/shipper"
)

// A Server answers requests until it is closed.
type Server struct {
	address net.Addr
	server  http.Server
	done    chan error
}

// Serve listens on address, such as "127.0.0.1:9100"; port 0 picks a free one.
// It calls stats from goroutines of its own.
func Serve(address string, stats func() shipper.Stats) (*Server, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("serve metrics: %w", err)
	}
	if host == "localhost" {
		host = "127.0.0.1"
	}
	if !net.ParseIP(host).IsLoopback() {
		return nil, fmt.Errorf("serve metrics: %q is not a loopback address, such as 127.0.0.1:%s", address, port)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("serve metrics: %w", err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /debug/vars", func(w http.ResponseWriter, _ *http.Request) {
		// The counters are not published globally, since a name can be published
		// only once and a process may open many shippers.
		variables := map[string]json.RawMessage{
			"shipper": json.RawMessage(expvar.Func(func() any { return stats() }).String()),
		}
		expvar.Do(func(variable expvar.KeyValue) {
			if variable.Key != "cmdline" && variable.Key != "shipper" {
				variables[variable.Key] = json.RawMessage(variable.Value.String())
			}
		})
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
