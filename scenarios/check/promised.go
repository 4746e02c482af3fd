package check

import "slices"

// AwaitsPromised reports whether the current wait still needs a record that the subject
// promises to keep across a crash.
func (m *DeliveryModel) AwaitsPromised() bool {
	return m.claims.Delivery.KeepsRecords() && slices.ContainsFunc(m.wait.lines, func(ln *line) bool {
		return ln.record().expected && len(m.needsOf(ln)) == 0
	})
}
