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

func (g *recorder) Down(down bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.down = down
}

func (g *recorder) Stall(stalled bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stalled = stalled
	g.unstalled.Broadcast()
}

func (g *recorder) LoseAck() func() bool { return g.Trap(BeforeAck, func() {}) }
func (g *recorder) Drop() func() bool    { return g.Trap(BeforeDelivery, func() {}) }

func (g *recorder) Trap(at Point, then func()) func() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	f := &fault{at: at, then: then}
	g.faults = append(g.faults, f)
	return f.happened.Load
}

func (g *recorder) Refused() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.refused
}

// admit lets a request to open or close a session be answered, on the same terms as a delivery.
func (g *recorder) admit(c *conn) error {
	defer g.release(c)
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.awaitTurn(c)
}

// deliver takes the connection's batch and sends ack, which is empty if the sender
// asked for none. An error means that the sender has had no answer.
func (g *recorder) deliver(c *conn, ack []byte) error {
	defer c.nextMessage()
	defer g.release(c)
	f, err := g.take(c)
	if err != nil {
		return err
	}
	if f != nil {
		f.then()
		f.happened.Store(true)
		return errCut
	}
	if g.inspect != nil && !c.batch.empty() {
		g.inspecting.Lock()
		defer g.inspecting.Unlock()
		defer g.inspect(c.batch.all)
	}
	if len(ack) == 0 {
		return nil
	}
	// Not under the lock: a sender that does not read can block this for good.
	arrived := c.send(ack)
	if c.batch.empty() {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if c.unconfirmed = true; arrived {
		g.record(history.Event{Kind: history.Acknowledged})
	} else {
		// Reading goes on, since the rest of a dead sender's window has arrived too.
		g.loseAck(c)
	}
	return nil
}

// take records the batch, unless the sink's state or the fault that it returns
// forbids that.
func (g *recorder) take(c *conn) (*fault, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.awaitTurn(c); err != nil || c.batch.empty() || g.inspect != nil {
		return nil, err
	}
	var f *fault
	if len(g.faults) > 0 {
		f, g.faults = g.faults[0], g.faults[1:]
		c.inFault = true
	}
	if f != nil && f.at == BeforeDelivery {
		g.refused++
		return f, nil
	}
	if !c.batch.recordTo(g.record) {
		g.closed = true
		return nil, errCut
	}
	if f != nil {
		g.loseAck(c)
	}
	return f, nil
}

// awaitTurn waits out a stall, and the connections that must finish first.
func (g *recorder) awaitTurn(c *conn) error {
	var giveUp time.Time
	for {
		switch {
		case g.closed:
			return errCut
		case g.stalled:
			if !g.waitOutStall(c) {
				return errCut
			}
		case g.down:
			g.refused++
			return errDown
		case !g.mustWaitForAnother(c):
			return nil
		case giveUp.IsZero():
			giveUp = time.Now().Add(waitLimit)
		case time.Now().After(giveUp):
			return nil
		default:
			g.mu.Unlock()
			time.Sleep(time.Millisecond)
			g.mu.Lock()
		}
	}
}

// waitOutStall reports whether the sender is still there at the end.
func (g *recorder) waitOutStall(c *conn) bool {
	g.refused++
	c.held = true
	for g.stalled && !g.closed {
		g.unstalled.Wait()
	}
	return !g.closed && c.poll(peerClosed) == 0
}

// mustWaitForAnother reports whether another connection must go first: one that its
// sender has left, or an older one that a stall held, whose closing may be hidden
// behind bytes unread. Without this, the scheduler could put a reconnecting sender's
// records out of order, or a repeat before the AckLost that excuses it.
func (g *recorder) mustWaitForAnother(c *conn) bool {
	older, othersFirst := true, false
	for _, other := range g.conns {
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
func (g *recorder) loseAck(c *conn) {
	if !c.ackLost && !g.closed {
		c.ackLost = true
		g.record(history.Event{Kind: history.AckLost})
	}
}

// addConn reports whether the recorder still takes connections.
func (g *recorder) addConn(c *conn) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.conns = append(g.conns, c)
	}
	return !g.closed
}

// release ends a stall's or a fault's hold on a connection.
func (g *recorder) release(c *conn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	c.held, c.inFault = false, false
}

func (g *recorder) removeConn(c *conn, answersRead bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if c.unconfirmed && !answersRead {
		g.loseAck(c)
	}
	g.conns = slices.DeleteFunc(g.conns, func(other *conn) bool { return other == c })
}

// activity tells whether any connection may yet deliver, and whether one of those
// has work in hand.
func (g *recorder) activity() (open, busy bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, c := range g.conns {
		if !c.inFault && (!c.held || !g.stalled) {
			open, busy = true, busy || !c.idle()
		}
	}
	return open, busy
}

func (g *recorder) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	g.unstalled.Broadcast()
	for _, c := range g.conns {
		_ = c.tcp.SetDeadline(time.Unix(1, 0)) // It fails only on a closed connection.
	}
}
