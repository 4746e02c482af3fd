package sink

import "time"

// CatchUp returns once a sink that listens has recorded all that its senders had written, unless
// a fault holds that back. A sender that waits for no answer counts it as delivered by then.
func CatchUp(r Receiver) {
	s, listens := r.(*server)
	if !listens {
		return
	}
	deadline := time.Now().Add(waitLimit)
	s.awaitAccepted(deadline)
	for _, busy := s.activity(); busy && time.Now().Before(deadline); _, busy = s.activity() {
		time.Sleep(50 * time.Microsecond)
	}
}
