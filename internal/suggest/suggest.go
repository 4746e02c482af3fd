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

// mostListed is how many names are listed one by one, where they come in families.
const mostListed = 40

// Unknown says that word is no known thing of its kind. It names the one that was probably
// meant, and lists the known ones if none is that near.
func Unknown[W ~string](kind, word string, known []W) error {
	if len(known) == 0 {
		return fmt.Errorf("unknown %s %.*q; none is taken here", kind, longest, word)
	}
	names := make([]string, len(known))
	for i, name := range known {
		names[i] = string(name)
	}
	if meant, found := nearest(word[:min(len(word), longest)], names); found {
		return fmt.Errorf("unknown %s %.*q; did you mean %q?", kind, longest, word, meant)
	}
	return fmt.Errorf("unknown %s %.*q; use one of: %s", kind, longest, word, strings.Join(listed(word, names), ", "))
}

// nearest returns the near name that the fewest edits turn word into. On a tie it
// prefers the one that starts most alike, since people get beginnings right.
func nearest(word string, names []string) (meant string, found bool) {
	word = strings.ToLower(word)
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !near(word, strings.ToLower(name)) })
	if len(names) == 0 {
		return "", false
	}
	alike := func(name string) (n int) {
		for n < min(len(word), len(name)) && word[n] == name[n] {
			n++
		}
		return n
	}
	return slices.MinFunc(names, func(a, b string) int {
		return cmp.Or(distance(word, strings.ToLower(a))-distance(word, strings.ToLower(b)), alike(b)-alike(a))
	}), true
}

// near allows one slip in three letters, and three at the most. A flag's dashes and a family
// that both names have are no sign of likeness. A name without its family is near too.
func near(word, name string) bool {
	const lettersPerSlip, mostSlips = 3, 3
	if family, member, found := strings.Cut(name, "/"); found {
		if rest, same := strings.CutPrefix(word, family+"/"); same || !strings.Contains(word, "/") && member != "*" {
			word, name = rest, member
		}
	}
	word, name = strings.TrimLeft(word, "-."), strings.TrimLeft(name, "-.")
	letters := max(len(word), len(name))
	// A word of three letters that loses one is another word, as "hup" is to "up".
	if len(word) == lettersPerSlip && len(name) < len(word) {
		return false
	}
	return distance(word, name) <= min(letters/lettersPerSlip, mostSlips)
}

// distance counts two neighbours that have changed places as one edit, if that is all.
func distance(a, b string) int {
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] && a[i] == b[i+1] && a[i+1] == b[i] && a[:i] == b[:i] && a[i+2:] == b[i+2:] {
			return 1
		}
	}
	return levenshtein.ComputeDistance(a, b)
}

// listed shortens a long list to the family that the word names, or else to one name for each family.
func listed(word string, names []string) []string {
	if len(names) > mostListed {
		family, _, _ := strings.Cut(word, "/")
		members := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, family+"/") })
		if len(members) > 0 {
			return slices.Compact(slices.Sorted(slices.Values(members)))
		}
		for i, name := range names {
			if family, _, found := strings.Cut(name, "/"); found {
				names[i] = family + "/*"
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
