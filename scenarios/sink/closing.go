package sink

import (
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

// Where nothing is acknowledged, a sender learns of a fault only from the state of its
// connection, and a write may cross the close. So the sink reads on until that cannot be, and
// names in the history the lines that it drops.
const (
	// closeGrace is how long a sender has to see that the sink has closed its side.
	closeGrace = time.Second
	// silence is how long a sender must have sent nothing before its connection is ended. A reset
	// waits only for that, since the next write fails on it.
	silence = 50 * time.Millisecond
)

// A closing is a fault's hold on a connection, which lasts even if the fault ends.
type closing struct {
	by *sinkfault.Injection
	// visibleAt is when its grace is over.
	visibleAt time.Time
	// ends is false while a connection is kept half open. atAccept says that it never worked.
	ends, atAccept bool
}

// Inject opens or closes the port as well, if the fault calls for that.
func (s *server) Inject(i *sinkfault.Injection) error {
	if i.Kind == sinkfault.Down && !s.protocol.Acknowledges {
		// That is the only refusal that such a sender can be sure of.
		i.Kind = sinkfault.Close
	}
	if i.Unseen = i.Kind == sinkfault.Close; i.Kind.Closes() && !s.protocol.Acknowledges {
		i.Grace = closeGrace + 4*silence
	}
	if i.Kind == sinkfault.HangReading {
		if err := s.narrowUntilFired(i); err != nil {
			return err
		}
	}
	s.inject(i)
	switch closed := s.portClosed(); {
	case i.Kind == sinkfault.Close && !closed:
		return s.closePort()
	case i.Kind != sinkfault.Close && closed && !i.Kind.Once():
		return s.openPort()
	default:
		return nil
	}
}

// beginClosing applies the lasting fault to a connection. The recorder's lock is held.
func (r *recorder) beginClosing(c *conn, atAccept bool) {
	i, state := r.faults.Lasting(), c.closing.Load()
	switch {
	case r.closed:
		return
	case state != nil:
		state = &closing{by: state.by, visibleAt: state.visibleAt, ends: true, atAccept: state.atAccept}
	case i == nil || !i.Kind.Closes():
		return
	default:
		state = &closing{by: i, visibleAt: time.Now(), ends: i.Kind != sinkfault.HangUp, atAccept: atAccept}
		if c.unconfirmed.Load() || c.unacknowledged {
			r.loseAck(c)
		}
		// These fail only on a connection that has ended anyway.
		if i.Kind == sinkfault.Reset {
			_ = c.tcp.SetLinger(0)
		} else if _ = c.tcp.CloseWrite(); !r.protocol.Acknowledges {
			state.visibleAt = state.visibleAt.Add(closeGrace)
		}
	}
	c.closing.Store(state)
	c.putOffEnd()
}

// putOffEnd has a connection that a fault is to end wait for silence once more, and reports
// whether it is one.
func (c *conn) putOffEnd() bool {
	state := c.closing.Load()
	if state == nil || !state.ends {
		return false
	}
	_ = c.tcp.SetReadDeadline(time.Now().Add(max(silence, time.Until(state.visibleAt)))) // As above.
	return true
}

// drop turns away a delivery on a connection that a fault has closed.
func (r *recorder) drop(c *conn, state *closing) error {
	defer state.by.Fire()
	if r.protocol.Acknowledges {
		return errCut
	}
	a := sinkfault.Answer{By: state.by, Fate: state.fateOfLines(c)}
	r.recordFate(c, a)
	return errDropped
}

// fateOfLines goes by what their sender could know.
func (s *closing) fateOfLines(c *conn) history.Kind {
	reset := s.by.Kind == sinkfault.Reset
	switch {
	case !reset && time.Now().After(s.visibleAt):
		// It could have looked before it wrote.
		return history.Refused
	case s.atAccept && (reset || c.pollFor(peerClosed, silence) == 0):
		// It can know afterwards that the connection never worked, if it has kept the lines.
		return history.Rejected
	default:
		// They were on their way, or the sink's close looks like the answer to the sender's.
		return history.Discarded
	}
}
