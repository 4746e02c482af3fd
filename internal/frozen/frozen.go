// Package frozen holds later releases to what docs/compatibility.md promises. api.txt
// lists every exported name, commands.txt every command and flag, and testdata has
// files that earlier releases wrote.
package frozen

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// addVariable makes [Hold] add new lines to its file. Nothing takes a line out.
const addVariable = "SHIPWRECK_PROMISE"

// Hold returns an error unless a file has exactly the lines of today, in any order.
func Hold(file string, today []string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	if gone := without(promised, today); gone != nil {
		return fmt.Errorf("these lines of %s are gone or have changed, which breaks what was written against a release; "+
			"bring them back, and add new names beside them:\n%s", file, strings.Join(gone, "\n"))
	}
	switch fresh := without(today, promised); {
	case fresh == nil:
		return nil
	case os.Getenv(addVariable) == "1":
		return os.WriteFile(file, []byte(strings.Join(slices.Sorted(slices.Values(today)), "\n")+"\n"), 0o644)
	default:
		return fmt.Errorf("these are not in %s; hide what users do not need, and to promise the rest for good, "+
			"run this test with %s=1:\n%s", file, addVariable, strings.Join(fresh, "\n"))
	}
}

func without(lines, others []string) (rest []string) {
	others = slices.Sorted(slices.Values(others))
	for _, line := range lines {
		if _, found := slices.BinarySearch(others, line); !found {
			rest = append(rest, line)
		}
	}
	return rest
}
