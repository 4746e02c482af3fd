package sink

import (
	"errors"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// The recorder's reasons for not taking a delivery. Neither is the sender's mistake.
var (
	errDown = errors.New("the sink is down")
	errCut  = errors.New("the sink cuts the connection")
)

// A recorder decides what becomes of each delivery, and writes the history.
//
// The checker excuses a repeat only if an AckLost comes before it. So the recorder
// records one whenever a sender may not have seen an answer, and lets a connection
// that its sender has left finish before another delivers.
type recorder struct {
	record  Record
	inspect func(iter.Seq[[]byte])
	// inspecting is held from before an answer until its delivery has been inspected, so that
	// the sender's next one cannot overtake it on another connection.
	inspecting sync.Mutex

	mu sync.Mutex
	// unstalled is signalled when stalled is cleared or closed is set.
	unstalled sync.Cond
	// conns is in the order of acceptance. Their descriptors are open.
	conns         []*conn
	faults        []*fault
	down, stalled bool
	// closed is set once the receiver is closed or the history is full.
	closed  bool
	refused int
}

// A fault makes one delivery fail.
type fault struct {
	at       Point
	then     func()
	happened atomic.Bool
}

func (r *recorder) Down(down bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down = down
}

func (r *recorder) Stall(stalled bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stalled = stalled
	r.unstalled.Broadcast()
}

func (r *recorder) Interrupt(at Point, then func()) func() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	f := &fault{at: at, then: then}
	r.faults = append(r.faults, f)
	return f.happened.Load
}

func (r *recorder) Refused() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.refused
}

// deliver takes the connection's batch and sends ack, which is empty if the sender
// asked for none. An error means that the sender has had no answer. With an empty batch it
// only waits its turn, so that a session opens and closes on the same terms as a delivery.
func (r *recorder) deliver(c *conn, ack []byte) error {
	defer c.nextMessage()
	defer r.release(c)
	f, err := r.take(c)
	if err != nil {
		return err
	}
	if f != nil {
		f.then()
		f.happened.Store(true)
		return errCut
	}
	if r.inspect != nil && !c.batch.empty() {
		r.inspecting.Lock()
		defer r.inspecting.Unlock()
		defer r.inspect(c.batch.all)
	}
	if len(ack) == 0 {
		return nil
	}
	// Not under the lock: a sender that does not read can block this for good.
	arrived := c.send(ack)
	if c.batch.empty() {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.unconfirmed = true; arrived {
		r.record(history.Event{Kind: history.Acknowledged})
	} else {
		// Reading goes on, since the rest of a dead sender's window has arrived too.
		r.loseAck(c)
	}
	return nil
}

// take records the batch, unless the sink's state or the fault that it returns
// forbids that.
func (r *recorder) take(c *conn) (*fault, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.awaitTurn(c); err != nil || c.batch.empty() || r.inspect != nil {
		return nil, err
	}
	var f *fault
	if len(r.faults) > 0 {
		f, r.faults = r.faults[0], r.faults[1:]
		c.inFault = true
	}
	if f != nil && f.at == BeforeDelivery {
		r.refused++
		return f, nil
	}
	if !c.batch.recordTo(r.record) {
		r.closed = true
		return nil, errCut
	}
	if f != nil {
		r.loseAck(c)
	}
	return f, nil
}

// awaitTurn waits out a stall, and the connections that must finish first.
func (r *recorder) awaitTurn(c *conn) error {
	var giveUp time.Time
	for {
		switch {
		case r.closed:
			return errCut
		case r.stalled:
			if !r.waitOutStall(c) {
				return errCut
			}
		case r.down:
			r.refused++
			return errDown
		case !r.mustWaitForAnother(c):
			return nil
		case giveUp.IsZero():
			giveUp = time.Now().Add(waitLimit)
		case time.Now().After(giveUp):
			return nil
		default:
			r.mu.Unlock()
			time.Sleep(time.Millisecond)
			r.mu.Lock()
		}
	}
}

// waitOutStall reports whether the sender is still there at the end.
func (r *recorder) waitOutStall(c *conn) bool {
	r.refused++
	c.held = true
	for r.stalled && !r.closed {
		r.unstalled.Wait()
	}
	return !r.closed && c.poll(peerClosed) == 0
}

// mustWaitForAnother reports whether another connection must go first: one that its
// sender has left, or an older one that a stall held, whose closing may be hidden
// behind bytes unread. Without this, the scheduler could put a reconnecting sender's
// records out of order, or a repeat before the AckLost that excuses it.
func (r *recorder) mustWaitForAnother(c *conn) bool {
	older, othersFirst := true, false
	for _, other := range r.conns {
		switch {
		case other == c:
			older = false
		case other.inFault:
		case other.poll(peerClosed) != 0:
			if older {
				return true
			}
			othersFirst = true
		case older && other.held:
			othersFirst = true
		}
	}
	// Those that were left go by age alone, so that no two wait for each other.
	return othersFirst && c.poll(peerClosed) == 0
}

// loseAck records at most one AckLost for a connection, because a window of
// answers is lost to one fault, and the checker allows some repeats for each.
func (r *recorder) loseAck(c *conn) {
	if !c.ackLost && !r.closed {
		c.ackLost = true
		r.record(history.Event{Kind: history.AckLost})
	}
}

// addConn reports whether the recorder still takes connections.
func (r *recorder) addConn(c *conn) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		r.conns = append(r.conns, c)
	}
	return !r.closed
}

// release ends a stall's or a fault's hold on a connection.
func (r *recorder) release(c *conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c.held, c.inFault = false, false
}

func (r *recorder) removeConn(c *conn, answersRead bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.unconfirmed && !answersRead {
		r.loseAck(c)
	}
	r.conns = slices.DeleteFunc(r.conns, func(other *conn) bool { return other == c })
}

// activity tells whether any connection may yet deliver, and whether one of those
// has work in hand.
func (r *recorder) activity() (open, busy bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.conns {
		if !c.inFault && (!c.held || !r.stalled) {
			open, busy = true, busy || !c.idle()
		}
	}
	return open, busy
}

func (r *recorder) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	r.unstalled.Broadcast()
	for _, c := range r.conns {
		_ = c.tcp.SetDeadline(time.Unix(1, 0)) // It fails only on a closed connection.
	}
}
