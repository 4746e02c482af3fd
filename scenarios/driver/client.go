package driver

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// ErrEnded is the answer to every call once the driver's output has ended.
var ErrEnded = errors.New("the driver has ended")

// A ProtocolError is a driver's mistake in the protocol. It says nothing about the log.
type ProtocolError struct{ What string }

func (v *ProtocolError) Error() string { return "the driver " + v.What }

// An AnswerLimit bounds what a driver may say in one answer. It grows with what is appended,
// and outlives a client, as the log does.
type AnswerLimit struct{ appended atomic.Int64 }

// recordOverhead is what a record counts for besides its bytes.
const recordOverhead = 64

// Reset is for another log.
func (r *AnswerLimit) Reset() { r.appended.Store(0) }

// Add makes room for records that the log has been given.
func (r *AnswerLimit) Add(records [][]byte) {
	for _, record := range records {
		r.appended.Add(int64(len(record) + recordOverhead))
	}
}

// size leaves room for a log that repeats records or invents some, which is for the
// checker to find.
func (r *AnswerLimit) size() int {
	const times, slack = 4, 4 << 20
	return times*int(r.appended.Load()) + slack
}

// A Client makes calls to one process of a driver, from any number of goroutines. An
// error is the driver's own, [ErrEnded] or a [*ProtocolError].
type Client struct {
	limit   *AnswerLimit
	timeout time.Duration
	// writing keeps requests whole.
	writing  sync.Mutex
	requests io.Writer

	mu       sync.Mutex
	greeted  bool
	reopens  bool
	cuts     bool
	answered int
	lastID   uint64
	inFlight map[uint64]*request
	// lastProgress is when a call last ended, or the first of those now in flight began.
	lastProgress time.Time
	// ended fails every call from now on.
	ended error
}

// A request is one call, with as much of its answer as has come.
type request struct {
	verb    string
	offset  uint64
	offsets []uint64
	records [][]byte
	size    int
	err     error
	done    chan struct{}
}

// NewClient returns a client that writes to a driver's input, and gives up on it
// when no call has ended within timeout. [Client.Listen] must be given its output.
func NewClient(requests io.Writer, limit *AnswerLimit, timeout time.Duration) *Client {
	return &Client{requests: requests, limit: limit, timeout: timeout, inFlight: map[uint64]*request{}}
}

// Open creates or recovers the log. It is the first call.
func (c *Client) Open() error { return c.call("open", nil).err }

// Append returns once the batch is durable, with the offset of its first record.
func (c *Client) Append(records [][]byte) (uint64, error) {
	var arguments []byte
	for _, record := range records {
		arguments = appendRecord(arguments, record)
	}
	c.limit.Add(records)
	r := c.call("append", arguments)
	return r.offset, r.err
}

// Read returns the records from an offset on, or those that came before an error.
func (c *Client) Read(from uint64) (offsets []uint64, records [][]byte, err error) {
	r := c.call("read", fmt.Append(nil, " ", from))
	return r.offsets, r.records, r.err
}

// Trim lets the log drop the records before an offset.
func (c *Client) Trim(before uint64) error { return c.call("trim", fmt.Append(nil, " ", before)).err }

// CutFrom removes the records from an offset on. It is for a log that [Client.Cuts].
func (c *Client) CutFrom(offset uint64) error { return c.call("cut", fmt.Append(nil, " ", offset)).err }

// Cuts reports whether the driver has said that the open log takes that call.
func (c *Client) Cuts() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cuts
}

// Close is a clean stop. It is the last call, unless the driver [Client.Reopens].
func (c *Client) Close() error { return c.call("close", nil).err }

// Reopens reports whether the driver has said that Open may follow Close.
func (c *Client) Reopens() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.reopens
}

// Answered counts the appends, reads, trims and cuts that have ended. more is false once no call can
// be answered any longer.
func (c *Client) Answered() (calls int, more bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.answered, c.ended == nil
}

// ProtocolError is the mistake that ended the client, or nil.
func (c *Client) ProtocolError() *ProtocolError {
	c.mu.Lock()
	defer c.mu.Unlock()
	v, _ := errors.AsType[*ProtocolError](c.ended)
	return v
}

func (c *Client) call(verb string, arguments []byte) *request {
	r := &request{verb: verb, done: make(chan struct{})}
	c.mu.Lock()
	if r.err = c.ended; r.err != nil {
		c.mu.Unlock()
		return r
	}
	if len(c.inFlight) == 0 {
		c.lastProgress = time.Now()
	}
	c.lastID++
	id := c.lastID
	c.inFlight[id] = r
	c.mu.Unlock()
	// A driver that does not read blocks the write until it is killed.
	go func() {
		c.writing.Lock()
		defer c.writing.Unlock()
		_, _ = fmt.Fprintf(c.requests, "%d %s%s\n", id, verb, arguments) // A failure shows as the end of its output, or as silence.
	}()
	for left := c.timeout; ; left = c.checkTimeout(id, verb) {
		select {
		case <-r.done:
			return r
		case <-time.After(left):
		}
	}
}

// checkTimeout ends the client if the driver has been silent for too long, and
// otherwise returns how much longer it may be.
func (c *Client) checkTimeout(id uint64, verb string) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if left := c.timeout - time.Since(c.lastProgress); left > 0 || c.inFlight[id] == nil {
		return left
	}
	missing := fmt.Sprintf("answer to request %d (%s)", id, verb)
	if !c.greeted {
		missing = fmt.Sprintf("first line, %q,", greeting)
	}
	c.end(&ProtocolError{fmt.Sprintf("gave no %s within %s; it hangs, or does not flush its output", missing, c.timeout)})
	return 0
}

func (c *Client) end(why error) {
	if c.ended != nil {
		return
	}
	c.ended = why
	for id := range c.inFlight {
		c.finish(id, why)
	}
}

func (c *Client) finish(id uint64, err error) {
	r := c.inFlight[id]
	delete(c.inFlight, id)
	if r.err, c.lastProgress = err, time.Now(); r.verb != "open" && r.verb != "close" {
		c.answered++
	}
	close(r.done)
}

// Listen reads the driver's output until it ends or breaks the protocol.
func (c *Client) Listen(output io.Reader) {
	for r := bufio.NewReader(output); ; {
		line, err := readLine(r, func() int { return 2 * c.limit.size() })
		if !c.handleLine(line, err) {
			return
		}
	}
}

func (c *Client) handleLine(line []byte, failure error) (more bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case errors.Is(failure, errLongLine):
		c.end(&ProtocolError{"floods its output with one line, which is longer than all that was appended"})
	case failure != nil:
		c.end(ErrEnded)
	case !c.greeted:
		c.checkGreeting(line)
	default:
		if err := c.handleAnswer(bytes.Fields(line)); err != nil {
			c.end(&ProtocolError{fmt.Sprintf("wrote %.80q: %v", line, err)})
		}
	}
	return c.ended == nil
}

const useStderr = "anything else belongs on standard error"

func (c *Client) checkGreeting(line []byte) {
	switch words := bytes.Fields(line); {
	case len(words) < 2 || string(words[0]) != protocol:
		c.end(&ProtocolError{fmt.Sprintf("began with %.80q, and not %q; %s", line, greeting, useStderr)})
	case string(words[1]) != version:
		c.end(&ProtocolError{fmt.Sprintf("speaks version %.20q of the protocol, and this shipwreck speaks version %s", words[1], version)})
	default:
		// An option that is not known here only goes unused.
		c.greeted, c.reopens = true, slices.ContainsFunc(words[2:], func(word []byte) bool { return string(word) == reopens })
	}
}

func (c *Client) handleAnswer(words [][]byte) error {
	form := errors.New("an answer is a request's id and then ok, record or error; " + useStderr)
	if len(words) < 2 {
		return form
	}
	id, err := strconv.ParseUint(string(words[0]), 10, 64)
	if err != nil {
		return form
	}
	r := c.inFlight[id]
	if r == nil {
		return errors.New("no request with that id awaits an answer")
	}
	switch kind, rest := string(words[1]), words[2:]; {
	case kind == "record":
		return r.addRecord(rest, c.limit.size())
	case kind == "error":
		const longest = 500
		c.finish(id, fmt.Errorf("%s: %.*s", r.verb, longest, bytes.Join(rest, []byte(" "))))
		return nil
	case kind != "ok":
		return form
	case r.verb == "open" && (len(rest) == 0 || len(rest) == 1 && string(rest[0]) == cuts):
		c.cuts = len(rest) == 1
	case r.verb != "append" && len(rest) > 0:
		return fmt.Errorf("the answer to %s has nothing after ok", r.verb)
	case r.verb == "append" && len(rest) != 1:
		return errors.New("the answer to append is ok and the offset of its first record")
	case r.verb == "append":
		if r.offset, err = parseNumber("an offset", rest[0]); err != nil {
			return err
		}
	}
	c.finish(id, nil)
	return nil
}

func (r *request) addRecord(words [][]byte, limit int) error {
	if r.verb != "read" || len(words) != 2 {
		return errors.New("only a read is answered with records, each as: ID record OFFSET xHEX")
	}
	offset, err := parseNumber("an offset", words[0])
	if err != nil {
		return err
	}
	record, err := parseRecord(words[1])
	if err != nil {
		return err
	}
	if r.size += len(record) + recordOverhead; r.size > limit {
		return errors.New("it floods its output, with a read of many times all that was appended")
	}
	r.offsets, r.records = append(r.offsets, offset), append(r.records, record)
	return nil
}
