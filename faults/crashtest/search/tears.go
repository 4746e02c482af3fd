package search

import "github.com/shipwreck/shipwreck/faults"

// Tears is a set of the shapes in which a power loss can leave a write.
type Tears uint8

// The shapes.
const (
	// PartMissing has the end of an append cut off, or old bytes in part of an overwrite.
	PartMissing Tears = 1 << iota
	// AllNULs has the file's new size, and none of the write's bytes.
	AllNULs
	// PartNULs has some of the write's bytes, and NULs for the others.
	PartNULs
	// Garbage has bytes that were never written there.
	Garbage
)

// tearOf is empty for a change that is lost whole, and leaves no trace.
func tearOf(loss faults.Loss) Tears {
	switch {
	case loss.Left == faults.LeftAsBefore && loss.PartLost == 0:
		return 0
	case loss.Left == faults.LeftAsBefore:
		return PartMissing
	case loss.Left != faults.LeftNULs:
		return Garbage
	case loss.PartLost == 0:
		return AllNULs
	default:
		return PartNULs
	}
}

// Names returns the shapes in plain words, such as "all NULs".
func (t Tears) Names() (names []string) {
	for i, name := range []string{"partly missing", "all NULs", "partly NULs", "garbage"} {
		if t&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}
