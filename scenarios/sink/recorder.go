package sink

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

// The recorder's reasons for not taking a delivery. None draws a complaint.
var (
	errCut = errors.New("the sink cuts the connection")
	// errDropped lets a protocol with no answers read on.
	errDropped   = fmt.Errorf("the sink drops what it reads: %w", errCut)
	errOutOfTurn = fmt.Errorf("the delivery is not its sender's next: %w", errCut)
)

// A faultAnswer is a fault's word to the sender, in place of the acknowledgement. A protocol that
// has no way to say it cuts the connection, as after any error.
type faultAnswer struct {
	sinkfault.Answer
	// records counts those of the delivery.
	records int
}

func (a faultAnswer) Error() string { return "the sink " + a.By.String() }
func (faultAnswer) Unwrap() error   { return errCut }

// partOf finds in an error that only some records of a delivery were taken.
func partOf(err error) (_ faultAnswer, partial bool) {
	a, ok := errors.AsType[faultAnswer](err)
	return a, ok && a.InPart()
}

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

	protocol sinkfault.Protocol
	receipts receipts
	topics   topics

	mu sync.Mutex
	// changed is signalled when the lasting fault changes or closed is set.
	changed sync.Cond
	// conns is in the order of acceptance. Their descriptors are open.
	conns  []*conn
	faults sinkfault.Set
	// hadFault says that there has been one.
	hadFault bool
	asking   asking
	// closed is set once the receiver is closed or the history is full.
	closed bool
}

func (r *recorder) inject(i *sinkfault.Injection) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hadFault = r.hadFault || i.Kind != sinkfault.Up
	if r.faults.Inject(i); i.Kind.Once() {
		return
	}
	if i.Outage() && !r.closed && r.receipts.cutOff() {
		r.record(history.Event{Kind: history.AckLost})
	}
	for _, c := range r.conns {
		r.beginClosing(c, false)
	}
	r.changed.Broadcast()
}

func (r *recorder) Lasting() *sinkfault.Injection {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.faults.Lasting()
}

func (r *recorder) Interrupt(at Point, then func()) func() bool {
	i := &sinkfault.Injection{Fault: sinkfault.Fault{Kind: sinkfault.Drop}, Then: then}
	if at == BeforeAck {
		i.Kind = sinkfault.LoseAck
	}
	r.inject(i)
	return i.Fired
}

// deliver takes the connection's batch and sends ack, which is empty if the sender
// asked for none. An error means that the sender has had no answer. With an empty batch it
// only waits its turn, so that a session opens and closes on the same terms as a delivery.
func (r *recorder) deliver(c *conn, ack []byte) error {
	return r.deliverThen(c, func() []byte { return ack })
}

// deliverThen is deliver for an answer that is known only once the batch is taken.
func (r *recorder) deliverThen(c *conn, answer func() []byte) error {
	defer c.nextMessage()
	defer r.release(c)
	a, err := r.take(c)
	if err != nil {
		return err
	}
	if a.By != nil {
		if a.By.Kind.Hangs() {
			r.abandon(c)
		}
		if a.By.Kind.Once() {
			// Not under the lock, since it may call the sink.
			a.By.Fire()
		}
		if a.By.Kind == sinkfault.Hang {
			r.hang(c)
		}
		return faultAnswer{a, len(c.batch.ends)}
	}
	if r.inspect != nil && !c.batch.empty() {
		r.inspecting.Lock()
		defer r.inspecting.Unlock()
		defer r.inspect(c.batch.all)
	}
	switch ack := answer(); {
	case len(ack) == 0:
	case c.batch.empty():
		c.send(ack)
	default:
		r.acknowledge(c, ack)
	}
	return nil
}

// acknowledge sends an answer which says that records were taken.
func (r *recorder) acknowledge(c *conn, ack []byte) {
	// Not under the lock: a sender that does not read can block this for good.
	arrived := c.send(ack)
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.unconfirmed.Store(true); arrived {
		r.record(history.Event{Kind: history.Acknowledged})
	} else {
		// Reading goes on, since the rest of a dead sender's window has arrived too.
		r.loseAck(c)
	}
}

// take records as much of the batch as the faults allow. The answer names a fault only if the
// sender is not to get the usual acknowledgement.
func (r *recorder) take(c *conn) (a sinkfault.Answer, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if a, err = r.awaitTurn(c); err != nil || a.By != nil && !a.InPart() {
		return a, err
	}
	turn := r.turnOf(c)
	switch {
	case turn == outOfTurn:
		return a, errOutOfTurn
	case turn == takenBefore && r.inspect != nil:
		c.batch.reset()
		return a, nil
	case c.batch.empty() || r.inspect != nil:
		r.noteTaken(&c.batch)
		return a, nil
	}
	for _, other := range r.conns {
		if other.withheld {
			// Its sender may have given up on the answer, and this be the repeat.
			r.loseAck(other)
		}
	}
	if a.By == nil {
		a = r.faults.Accept(r.protocol, len(c.batch.ends))
	}
	if turn == inTurn {
		if !c.batch.recordTo(r.record, a) {
			r.closed = true
			return a, errCut
		}
		if a.Take == len(c.batch.ends) {
			r.noteTaken(&c.batch)
		}
	}
	c.unacknowledged = !r.protocol.Acknowledges || c.batch.unanswered
	if r.recordFate(c, a); a.HidesTaking(r.protocol) {
		r.loseAck(c)
	}
	switch {
	case a.By == nil:
	case a.By.Kind.Once():
		c.inFault = true
	case a.By.Kind == sinkfault.Late:
		c.withheld = true
		r.waitOut(a.By, c)
		a.By = nil
	default:
		a.By.Fire()
	}
	return a, nil
}

func (r *recorder) turnOf(c *conn) turn {
	if c.batch.numbered == nil {
		return inTurn
	}
	turn, gap := c.batch.numbered.turn()
	r.recordFate(c, gap)
	return turn
}

// noteTaken is for a delivery that is taken whole.
func (r *recorder) noteTaken(b *batch) {
	if r.receipts.note(b); b.numbered != nil {
		b.numbered.take()
	}
}

func (r *recorder) recordFate(c *conn, a sinkfault.Answer) {
	if a.Fate == 0 {
		return
	}
	for _, e := range a.Events(slices.Collect(c.batch.all)) {
		r.record(e)
	}
}

// awaitTurn waits out a stall, and the connections that must finish first. It returns the answer
// of a lasting fault that turns the delivery away, or that sifts it once its turn has come.
func (r *recorder) awaitTurn(c *conn) (a sinkfault.Answer, err error) {
	var giveUp time.Time
	for {
		if r.faults.Lasting() != nil {
			a = r.faults.Refuse(r.protocol, sinkfault.Request{Records: slices.Collect(c.batch.all), Moved: c.moved})
		} else {
			a = sinkfault.Answer{}
		}
		switch state := c.closing.Load(); {
		case r.closed:
			return a, errCut
		case state != nil:
			return a, r.drop(c, state)
		case r.faults.Is(sinkfault.Stall):
			c.held = true
			if r.waitOut(a.By, c); c.poll(peerClosed) != 0 {
				return a, errCut
			}
		case a.By != nil && !a.InPart():
			r.recordFate(c, a)
			a.By.FireWith(len(c.batch.ends))
			return a, nil
		case !r.mustWaitForAnother(c):
			return a, nil
		case giveUp.IsZero():
			giveUp = time.Now().Add(waitLimit)
		case time.Now().After(giveUp):
			return a, nil
		default:
			r.mu.Unlock()
			time.Sleep(time.Millisecond)
			r.mu.Lock()
		}
	}
}

// waitOut fires a fault that keeps a sender waiting, and returns at its end.
func (r *recorder) waitOut(i *sinkfault.Injection, c *conn) {
	for i.FireWith(len(c.batch.ends)); r.faults.Lasting() == i && !r.closed; {
		r.changed.Wait()
	}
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
		case other.inFault || other.withheld || other.closing.Load() != nil:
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

// loseAckNow is loseAck for a caller that does not hold the lock.
func (r *recorder) loseAckNow(c *conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.loseAck(c)
}

// loseStreamsAck is for a sender that gives up on an answer and keeps its connection. It may do so again.
func (r *recorder) loseStreamsAck(c *conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.loseAck(c)
	c.ackLost = false
	c.unconfirmed.Store(false)
}

// addConn reports whether the recorder still takes connections. No fault is for the sink's own.
func (r *recorder) addConn(c *conn, own bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		r.conns = append(r.conns, c)
	}
	if i := r.faults.Lasting(); i != nil && i.Kind.Closes() && !own {
		r.beginClosing(c, true)
		i.Fire()
	}
	return !r.closed
}

// release ends a stall's or a fault's hold on a connection.
func (r *recorder) release(c *conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c.held, c.withheld, c.inFault = false, false, false
}

func (r *recorder) removeConn(c *conn, answersRead bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.unconfirmed.Load() && !answersRead {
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
		if !c.inFault && (!c.held || !r.faults.Is(sinkfault.Stall)) && (!c.withheld || !r.faults.Is(sinkfault.Late)) {
			open, busy = true, busy || !c.idle()
		}
	}
	return open, busy
}

func (r *recorder) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	r.changed.Broadcast()
	for _, c := range r.conns {
		c.closing.Store(nil)
		_ = c.tcp.SetDeadline(time.Unix(1, 0)) // It fails only on a closed connection.
	}
}

func (r *recorder) Protocol() sinkfault.Protocol { return r.protocol }
