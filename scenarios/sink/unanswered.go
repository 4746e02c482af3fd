package sink

import "errors"

// A Kafka producer with acks=0 asks for no answers. It cannot learn what a fault has dropped, and the
// sink cannot name what was on its way behind that. So a fault draws a complaint, after which a
// missing record proves nothing. Without one, every record is owed as ever.
var errUnanswered = unusableError{errors.New("the sink had a fault, and the shipper asks for no acknowledgements (acks=0), so it could not know what was taken")}

// asking is what a sink has seen of senders that may choose whether they are answered.
type asking struct{ some, someNot bool }

func (r *recorder) noteAsking(asks bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.asking.some, r.asking.someNot = r.asking.some || asks, r.asking.someNot || !asks
}

// Complaints has that one last, since it is true of the whole run and of no one message.
func (s *server) Complaints() []string {
	if s.faultUnanswered() {
		s.complain(errUnanswered)
	}
	return s.complaints.Complaints()
}

func (r *recorder) faultUnanswered() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.hadFault && r.asking.someNot
}

// Awaited reports whether the senders of a sink are known to wait for its answers. If not, they may
// count as delivered what it has yet to read.
func Awaited(receiver Receiver) bool {
	s, listens := receiver.(*server)
	if !listens || !s.protocol.Acknowledges {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.protocol.AnswersIfAsked || s.asking.some && !s.asking.someNot
}
