// Package suggest words the error for a name that is not one of the known ones.
package suggest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longest bounds the part of a word that is compared and shown, since the
// distance takes quadratic time.
const longest = 80

// nearest returns the known word that the fewest edits turn word into. On a tie it
// prefers the one that starts most alike, since people get beginnings right.
func nearest[W ~string](word string, known []W) W {
	word = strings.ToLower(word[:min(len(word), longest)])
	distance := func(candidate W) int { return levenshtein.ComputeDistance(word, strings.ToLower(string(candidate))) }
	alike := func(candidate W) (n int) {
		for n < min(len(word), len(candidate)) && word[n] == candidate[n] {
			n++
		}
		return n
	}
	return slices.MinFunc(known, func(a, b W) int { return cmp.Or(distance(a)-distance(b), alike(b)-alike(a)) })
}

// Unknown says that word is no known thing of its kind, and names the nearest.
func Unknown[W ~string](kind, word string, known []W) error {
	if len(known) == 0 {
		return fmt.Errorf("unknown %s %.*q; none is taken here", kind, longest, word)
	}
	return fmt.Errorf("unknown %s %.*q; did you mean %q?", kind, longest, word, nearest(word, known))
}
