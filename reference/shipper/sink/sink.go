// Package sink has the places that a shipper can deliver to.
//
//   - File holds each record exactly once, across kills and power loss.
//   - Broker does too, in a topic of the reference broker.
//   - HTTP gives at-least-once delivery, and exactly-once to a receiver that
//     drops the sequence numbers that it has seen.
//   - TCP has the receiver read each record at least once, but cannot know that
//     it was stored.
//
// Only the JSON form of HTTP carries headers. All but it and Broker end each
// record with an LF, so a record that contains an LF looks like several. A sink
// is used by one goroutine at a time, and touches nothing before its first delivery.
//
// Its names may change from one release to the next.
package sink

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/shipper"
)

const defaultTimeout = 30 * time.Second

// A Sink is a shipper.Sink that is to be closed after the shipper.
type Sink interface {
	shipper.Sink
	io.Closer
}

// Options are what the sinks need beyond an address.
type Options struct {
	// StateDir is the shipper's state directory. File needs it for its receipt, and
	// TCP keeps there the lines that it must send again.
	StateDir string
	// Timeout bounds one delivery over the network. Zero means 30 seconds.
	Timeout time.Duration
	// Logger hears when a sink cannot rule out a repeat or a loss. Nil means silence.
	Logger *slog.Logger
}

func (o Options) logger() *slog.Logger { return cmp.Or(o.Logger, slog.New(slog.DiscardHandler)) }

// Parse returns the sink that address names:
//
//	file:PATH
//	tcp://HOST:PORT
//	broker://HOST:PORT/TOPIC       with /PARTITION if that is not 0
//	http://HOST[:PORT]/PATH        or https://, as lines
//	http+json://HOST[:PORT]/PATH   or https+json://, as JSON
//
// Its errors do not quote the address, any part of which can be a secret.
func Parse(fs afero.Fs, address string, options Options) (Sink, error) {
	scheme, rest, _ := strings.Cut(address, ":")
	switch scheme = strings.ToLower(scheme); scheme {
	case "file":
		if path, isURL := strings.CutPrefix(rest, "//"); isURL && !filepath.IsAbs(path) {
			return nil, errors.New("file sink: write file:PATH or file:///PATH")
		}
		return orNil(NewFile(fs, rest, options))
	case "tcp":
		hostPort, ok := strings.CutPrefix(rest, "//")
		if !ok {
			return nil, errors.New("TCP sink: write tcp://HOST:PORT")
		}
		return orNil(NewTCP(fs, strings.TrimSuffix(hostPort, "/"), options))
	case "broker":
		place, ok := strings.CutPrefix(rest, "//")
		if !ok {
			return nil, errors.New("broker sink: write broker://HOST:PORT/TOPIC")
		}
		return orNil(NewBroker(place, options))
	case "http", "https":
		return orNil(NewHTTP(address, Lines, options))
	case "http+json", "https+json":
		return orNil(NewHTTP(strings.TrimSuffix(scheme, "+json")+":"+rest, JSON, options))
	case "":
		return nil, errors.New("no sink was given")
	default:
		return nil, errors.New("unknown kind of sink: write file:PATH, tcp://HOST:PORT, http://URL, http+json://URL or broker://HOST:PORT/TOPIC")
	}
}

// orNil keeps a nil pointer from becoming an interface that is not nil.
func orNil(sink Sink, err error) (Sink, error) {
	if err != nil {
		return nil, err
	}
	return sink, nil
}

// checkHostPort does not quote the address either.
func checkHostPort(address string) error {
	host, port, err := net.SplitHostPort(address)
	switch flaw, malformed := errors.AsType[*net.AddrError](err); {
	case strings.ContainsAny(address, "@?"):
		return errors.New("it takes no user, password or query")
	case malformed:
		return fmt.Errorf("write HOST:PORT: %s", flaw.Err)
	case host == "" || !validPort(port):
		return errors.New("it needs a host, and a port from 1 to 65535")
	}
	return nil
}

func validPort(port string) bool {
	number, err := strconv.ParseUint(port, 10, 16)
	return err == nil && number > 0
}

// appendLines appends all but the first skip records, each with an LF.
func appendLines(buffer []byte, d shipper.Delivery, skip uint64) []byte {
	for _, run := range d.Runs {
		skipped := min(skip, uint64(len(run.Records)))
		skip -= skipped
		for _, record := range run.Records[skipped:] {
			buffer = append(append(buffer, record.Body...), '\n')
		}
	}
	return buffer
}
