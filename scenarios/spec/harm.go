package spec

// A Harm is what the violation of a clause means to a user. The worst is the least.
type Harm int

// The harms.
const (
	Loss Harm = iota
	Mangling
	Stall
	// OtherHarm leaves every record whole: a wrong order, a leak, or damage that is not reported.
	OtherHarm
	Repeats
)

// Harm is that of a violation of the clause.
func (c Clause) Harm() Harm {
	switch c {
	case NoLoss:
		return Loss
	case Intact, Atomic:
		return Mangling
	case Live:
		return Stall
	case NoRepeat, ExactlyOnce:
		return Repeats
	default:
		return OtherHarm
	}
}

// Destroys tells a record that is gone or wrong from one that is late, repeated or out of order.
func (h Harm) Destroys() bool { return h <= Mangling }
