package shipper

import (
	"time"

	"github.com/shipwreck/shipwreck/reference/feed"
)

// rescueTime keeps a stop short though a deleted file is huge, or still being written.
const rescueTime = 2 * time.Second

// rescue stores the records that closing the sources would destroy, even beyond MaxBuffer.
func (s *Shipper) rescue() error {
	began := s.options.Now()
	for i := range s.inputs {
		in := &s.inputs[i]
		rescuer, more := in.Source.(feed.Rescuer)
		for more && in.resumed && !in.unstored && s.store.writable() && s.options.Now().Sub(began) < rescueTime {
			batch, again, err := rescuer.Rescue()
			if err != nil {
				s.options.Logger.Warn("trouble with a source", "error", err)
			}
			if more = again; batch.Empty() {
				continue
			}
			s.entries.reset()
			if err := s.store.beginBatch(&s.entries); err != nil {
				return err
			}
			s.entries.addBatch(in.Name(), s.store.head.sequence, batch)
			if err := s.commit(); err != nil {
				return err
			}
		}
	}
	return nil
}
