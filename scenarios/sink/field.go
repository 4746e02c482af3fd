package sink

import (
	"fmt"
	"strings"
)

// A field is the paths at which a structured record may hold its body, best first.
// Only a string counts: Filebeat has an object in log, and its line in message.
type field []string

func newField(path string) field {
	if path == "" {
		return field{"log", "message", "body", "line"}
	}
	return field{path}
}

// cutKey compares a key with a path. It returns what is left of the path, which
// is nothing if the key ends it. A key may itself hold dots.
func cutKey(path string, key []byte) (rest string, ok bool) {
	if len(key) > len(path) || path[:len(key)] != string(key) {
		return "", false
	}
	if rest = path[len(key):]; rest == "" {
		return "", true
	}
	return rest[1:], rest[0] == '.' && len(rest) > 1
}

// appendKey gathers few enough keys to keep a complaint to a line or two.
func appendKey(keys []string, key []byte) []string {
	if len(keys) == 12 {
		return keys
	}
	return append(keys, string(key[:min(len(key), 40)]))
}

func (f field) missing(keys []string) error {
	return unusableError{fmt.Errorf("a record has no string in the field %s; its keys are %q", strings.Join(f, " or "), keys)}
}
