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

// The gate's reasons for not taking a delivery. Neither is the sender's mistake.
var (
	errDown = errors.New("the sink is down")
	errCut  = errors.New("the sink cuts the connection")
)

// A gate decides what becomes of each delivery, and writes the history.
//
// The oracle excuses a repeat only if an AckLost comes before it. So the gate
// records one whenever a sender may not have seen an answer, and lets a connection
// that its sender has left finish before another delivers.
type gate struct {
	record Record
	lend   func(iter.Seq[[]byte])
	// lending is held from before an answer until its delivery has been lent, so that
	// the sender's next one cannot overtake it on another connection.
	lending sync.Mutex

	mu sync.Mutex
	// unstalled is signalled when stalled is cleared or shut is set.
	unstalled sync.Cond
	// conns is in the order of acceptance. Their descriptors are open.
	conns         []*conn
	faults        []*fault
	down, stalled bool
	// shut: the receiver is closed, or the history is full.
	shut    bool
	refused int
}

// A fault spoils one delivery.
type fault struct {
	at       Point
	then     func()
	happened atomic.Bool
}

func (g *gate) Down(down bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.down = down
}

func (g *gate) Stall(stalled bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stalled = stalled
	g.unstalled.Broadcast()
}

func (g *gate) LoseAck() func() bool { return g.Trap(BeforeAck, func() {}) }
func (g *gate) Drop() func() bool    { return g.Trap(BeforeDelivery, func() {}) }

func (g *gate) Trap(at Point, then func()) func() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	f := &fault{at: at, then: then}
	g.faults = append(g.faults, f)
	return f.happened.Load
}

func (g *gate) Refused() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.refused
}

// admit lets a greeting or a goodbye be answered, on the same terms as a delivery.
func (g *gate) admit(c *conn) error {
	defer g.release(c)
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.awaitTurn(c)
}

// deliver takes the connection's batch and sends ack, which is empty if the sender
// asked for none. An error means that the sender has had no answer.
func (g *gate) deliver(c *conn, ack []byte) error {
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
	if g.lend != nil && !c.batch.empty() {
		g.lending.Lock()
		defer g.lending.Unlock()
		defer g.lend(c.batch.all)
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
func (g *gate) take(c *conn) (*fault, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.awaitTurn(c); err != nil || c.batch.empty() || g.lend != nil {
		return nil, err
	}
	var f *fault
	if len(g.faults) > 0 {
		f, g.faults = g.faults[0], g.faults[1:]
		c.spoilt = true
	}
	if f != nil && f.at == BeforeDelivery {
		g.refused++
		return f, nil
	}
	if !c.batch.recordTo(g.record) {
		g.shut = true
		return nil, errCut
	}
	if f != nil {
		g.loseAck(c)
	}
	return f, nil
}

// awaitTurn waits out a stall, and the connections that must finish first.
func (g *gate) awaitTurn(c *conn) error {
	var giveUp time.Time
	for {
		switch {
		case g.shut:
			return errCut
		case g.stalled:
			if !g.outlastStall(c) {
				return errCut
			}
		case g.down:
			g.refused++
			return errDown
		case !g.behindAnother(c):
			return nil
		case giveUp.IsZero():
			giveUp = time.Now().Add(patience)
		case time.Now().After(giveUp):
			return nil
		default:
			g.mu.Unlock()
			time.Sleep(time.Millisecond)
			g.mu.Lock()
		}
	}
}

// outlastStall reports whether the sender is still there at the end.
func (g *gate) outlastStall(c *conn) bool {
	g.refused++
	c.held = true
	for g.stalled && !g.shut {
		g.unstalled.Wait()
	}
	return !g.shut && c.poll(senderLeft) == 0
}

// behindAnother reports whether another connection must go first: one that its
// sender has left, or an older one that a stall held, whose closing may be hidden
// behind bytes unread. Without this, the scheduler could put a reconnecting sender's
// records out of order, or a repeat before the AckLost that excuses it.
func (g *gate) behindAnother(c *conn) bool {
	older, unlessLeft := true, false
	for _, other := range g.conns {
		switch {
		case other == c:
			older = false
		case other.spoilt:
		case other.poll(senderLeft) != 0:
			if older {
				return true
			}
			unlessLeft = true
		case older && other.held:
			unlessLeft = true
		}
	}
	// Those that were left go by age alone, so that no two wait for each other.
	return unlessLeft && c.poll(senderLeft) == 0
}

// loseAck records at most one AckLost for a connection, because a window of
// answers is lost to one fault, and the oracle allows some repeats for each.
func (g *gate) loseAck(c *conn) {
	if !c.ackLost && !g.shut {
		c.ackLost = true
		g.record(history.Event{Kind: history.AckLost})
	}
}

// enter reports whether the gate still takes connections.
func (g *gate) enter(c *conn) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.shut {
		g.conns = append(g.conns, c)
	}
	return !g.shut
}

// release ends a stall's or a fault's hold on a connection.
func (g *gate) release(c *conn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	c.held, c.spoilt = false, false
}

func (g *gate) leave(c *conn, answersRead bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if c.unconfirmed && !answersRead {
		g.loseAck(c)
	}
	g.conns = slices.DeleteFunc(g.conns, func(other *conn) bool { return other == c })
}

// activity tells whether any connection may yet deliver, and whether one of those
// has work in hand.
func (g *gate) activity() (open, busy bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, c := range g.conns {
		if !c.spoilt && (!c.held || !g.stalled) {
			open, busy = true, busy || !c.idle()
		}
	}
	return open, busy
}

func (g *gate) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.shut = true
	g.unstalled.Broadcast()
	for _, c := range g.conns {
		_ = c.tcp.SetDeadline(time.Unix(1, 0)) // It fails only on a closed connection.
	}
}
