package history

// What the workload does to a shipper's process and its state.
const (
	// Signalled: the subject was sent the signal Text. If that ends it, Killed follows.
	Signalled Kind = iota + 35
	// StateDamaged: the files of a shipper that is down got the damage Text. If Name is not
	// empty, only the stored form of its line Offset was changed.
	StateDamaged
	// StateBlanked is damage that leaves the files, with nothing in them or only NULs.
	StateBlanked
	// StateRemoved: the state directory is as empty as at the first start.
	StateRemoved
	// Bounded: the subject is told to keep a buffer so small that an outage may fill it.
	Bounded
)
