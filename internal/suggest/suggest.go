// Package suggest words the error for a name that is not one of the known ones.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longest bounds the part of a word that is compared and shown, since the
// distance takes quadratic time.
const longest = 80

// Nearest returns the known word that the fewest edits turn word into, the first
// of them on a tie.
func Nearest[W ~string](word string, known []W) W {
	word = strings.ToLower(word[:min(len(word), longest)])
	var nearest W
	least := -1
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(word, strings.ToLower(string(candidate)))
		if least < 0 || distance < least {
			nearest, least = candidate, distance
		}
	}
	return nearest
}

// Unknown says that word is no known thing of its kind, and names the nearest.
func Unknown[W ~string](kind, word string, known []W) error {
	if len(known) == 0 {
		return fmt.Errorf("unknown %s %.*q; none is taken here", kind, longest, word)
	}
	return fmt.Errorf("unknown %s %.*q; did you mean %q?", kind, longest, word, Nearest(word, known))
}
