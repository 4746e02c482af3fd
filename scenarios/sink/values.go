package sink

import (
	"bytes"
	"iter"
)

// Values yields the texts in which a line may lie within a record: the record itself, under an
// empty path, and each string of any JSON object in it, or in one of those. No byte is repaired.
// A path is the keys that lead to a string, with a dot before each.
func Values(record []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		w := valueWalk{yield: yield}
		w.text("", record, 0)
	}
}

type valueWalk struct {
	yield   func(string, []byte) bool
	stopped bool
}

// deepestValue keeps the work in proportion to the record.
const deepestValue = 12

func (w *valueWalk) text(path string, text []byte, depth int) {
	w.stopped = w.stopped || !w.yield(path, text)
	// A header may stand before it.
	if at := bytes.IndexByte(text, '{'); at >= 0 && !w.stopped {
		_ = w.value(new(jsonReader).reset(text[at:]), path, depth) // What is not JSON has no more strings.
	}
}

func (w *valueWalk) value(j *jsonReader, path string, depth int) error {
	switch kind := j.PeekKind(); {
	case depth == deepestValue || w.stopped:
		return j.SkipValue()
	case kind == '{':
		return j.members(func(key []byte) error { return w.value(j, path+"."+string(key), depth+1) })
	case kind == '[':
		return j.elements(func() error { return w.value(j, path, depth+1) })
	}
	value, err := j.ReadValue()
	if err == nil && value.Kind() == '"' {
		w.text(path, appendUnquoted(nil, value), depth+1)
	}
	return err
}
