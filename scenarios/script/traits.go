package script

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// plainWords only add records, start, crash or wait for the subject, end a fault, or say when, where
// and how often. Almost any failure can be had with some of them in place of others.
var plainWords = strings.Fields(`
	write spool append put finish partitions partition queues lines calls
	start kill powerloss at wait settle await await-retired
	heal resume up once skip yields format`)

// Traits say what a script does that is out of the ordinary, apart from how often, in which order
// and to which files. They are its keywords, such as "truncate", "sink", "down" and "same", and the
// oddities of its quoted text, such as "nul". They are sorted.
func (s *Script) Traits() []string {
	traits, steps := map[string]bool{}, map[string]*Step{}
	for i := range s.Steps {
		steps[s.Steps[i].Source] = &s.Steps[i]
	}
	for line := range strings.Lines(s.unpinned) {
		line = strings.TrimSpace(line)
		step := steps[line]
		if step == nil {
			step = &Step{}
		}
		for _, word := range slices.Concat(step.keywords(line), oddities([]byte(step.Text))) {
			traits[word] = true
		}
	}
	maps.DeleteFunc(traits, func(word string, _ bool) bool { return slices.Contains(plainWords, word) })
	return slices.Sorted(maps.Keys(traits))
}

func (s *Step) keywords(line string) (words []string) {
	line, _, _ = strings.Cut(line, `"`)
	line, _, _ = strings.Cut(line, "#")
	for word := range strings.FieldsSeq(line) {
		word, _, _ = strings.Cut(word, "=")
		isKeyword := len(word) > 1 && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz-") == ""
		if isKeyword && word != s.Path && word != s.To && !slices.Contains(s.Names, word) {
			words = append(words, word)
		}
	}
	// The call that fails may share its name with a step.
	if s.Is("fault") {
		return []string{"fault-" + s.Rule.Op.String()}
	}
	return words
}

func oddities(text []byte) (words []string) {
	for line := range bytes.Lines(text) {
		line = bytes.TrimSuffix(line, []byte("\n"))
		for word, has := range map[string]bool{
			"empty-line":  len(line) == 0,
			"padding":     len(bytes.TrimSpace(line)) < len(line),
			"nul":         bytes.Contains(line, []byte{0}),
			"cr":          bytes.Contains(line, []byte("\r")),
			"invalid-utf": !utf8.Valid(line),
			"non-ascii":   utf8.Valid(line) && bytes.ContainsFunc(line, func(r rune) bool { return r > unicode.MaxASCII }),
		} {
			if has {
				words = append(words, word)
			}
		}
	}
	return words
}
