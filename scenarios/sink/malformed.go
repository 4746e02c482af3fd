package sink

import (
	"errors"
	"net"
	"slices"
)

// An unusableError is of a message that the protocol allows, and that the sink cannot take records from.
type unusableError struct{ error }

func (e unusableError) Unwrap() error { return e.error }

// mayBeLegal tells the complaints that come of the sink's own limits, of the machine or of a
// set-up from those of a message that no receiver could read.
func mayBeLegal(err error) bool {
	_, unusable := errors.AsType[unusableError](err)
	_, refused := errors.AsType[statusError](err)
	_, network := errors.AsType[*net.OpError](err)
	return unusable || refused || network ||
		slices.ContainsFunc([]error{errTooLarge, errFlood, errBuffersFull, errTooManyRecords, errOTLPBody}, func(limit error) bool { return errors.Is(err, limit) })
}

// OnlyMalformed reports whether a sink has complaints, and each is of a message that breaks its protocol.
func OnlyMalformed(r Receiver) bool {
	s, ok := r.(interface{ onlyMalformed() bool })
	return ok && s.onlyMalformed()
}

// Only a network sink has a protocol to break.
func (s *server) onlyMalformed() bool {
	if s.faultUnanswered() {
		return false
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	return len(s.kept) > 0 && !s.doubtful
}
