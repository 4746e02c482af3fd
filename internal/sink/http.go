package sink

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A shipper that sends these two headers gets a sink that drops repeated keys.
const (
	streamHeader   = "Shipwreck-Stream"
	sequenceHeader = "Shipwreck-Sequence"
)

// httpLines takes a POST of records, each ended by a line feed.
type httpLines struct {
	record Record
	server *http.Server
	port   int

	mu                   sync.Mutex
	down                 bool
	acksToLose, acksLost int
}

func openHTTP(record Record) (Receiver, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("starting the HTTP sink: %w", err)
	}
	h := &httpLines{record: record, port: listener.Addr().(*net.TCPAddr).Port}
	h.server = &http.Server{Handler: h, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go h.server.Serve(listener) //nolint:errcheck // It returns only once Close is called.
	return h, nil
}

func (h *httpLines) Port() int    { return h.port }
func (h *httpLines) Close() error { return h.server.Close() }

func (h *httpLines) Output(r io.Reader) { _, _ = io.Copy(io.Discard, r) }

func (h *httpLines) Down(down bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.down = down
}

func (h *httpLines) LoseAck() func() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.acksToLose++
	nth := h.acksToLose
	return func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		return h.acksLost >= nth
	}
}

func (h *httpLines) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost && r.Method != http.MethodPut {
		http.Error(w, "records are sent with POST", http.StatusMethodNotAllowed)
		return
	}
	if coding := r.Header.Get("Content-Encoding"); coding != "" && coding != "identity" {
		http.Error(w, "this sink takes no compression", http.StatusUnsupportedMediaType)
		return
	}
	stream := r.Header.Get(streamHeader)
	sequence, err := strconv.ParseUint(r.Header.Get(sequenceHeader), 10, 64)
	if stream != "" && err != nil {
		http.Error(w, sequenceHeader+" is not a number", http.StatusBadRequest)
		return
	}
	// A request that its sender's death cuts short delivers nothing.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, longestRecord))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.down {
		http.Error(w, "the sink is down", http.StatusServiceUnavailable)
		return
	}
	// The end of the request ends the last record as well as a line feed does.
	for line := range bytes.Lines(body) {
		if !h.record(spec.Event{Kind: spec.Delivered, Data: bytes.TrimSuffix(line, []byte("\n")), Name: stream, Offset: sequence}) {
			break
		}
		sequence++
	}
	if len(body) > 0 && h.acksLost < h.acksToLose {
		h.acksLost++
		h.record(spec.Event{Kind: spec.AckLost})
		panic(http.ErrAbortHandler)
	}
	h.record(spec.Event{Kind: spec.Acknowledged})
}
