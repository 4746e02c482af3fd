// Package seen records which kinds of crash state calibration has found on a
// real ext4 with default options. The model allows more, but only these may be
// used to fail a third party.
//
// Every calibration run fails if it cannot reproduce a kind in this record.
//
// Its names may change from one release to the next.
package seen

import (
	"slices"

	"github.com/shipwreck/shipwreck/faults"
)

var onExt4 = []faults.Kind{
	faults.LostAppend,
	faults.TornAppend,
	faults.NULTail,
	faults.Hole,
	faults.LostOverwrite,
	faults.TornOverwrite,
	faults.LostTruncate,
	faults.EmptyAfterRename,
	faults.LostCreate,
	faults.LostRename,
	faults.LostUnlink,
}

// OnExt4 reports whether a real ext4 has left a state that the model cannot
// explain without this kind.
func OnExt4(kind faults.Kind) bool { return slices.Contains(onExt4, kind) }
