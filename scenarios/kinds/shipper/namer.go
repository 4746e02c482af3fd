package shipper

import (
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// A namer turns a scenario's paths into ones that fit an input's glob. With orders-*.json, app.log
// becomes orders-app.json, and app.log.1.gz becomes orders-app.json.1.gz.
type namer struct {
	// from and to are the last elements of the two globs.
	from, to string
	// home is where the scenario's own directory lies. If its glob has directories, the first of a
	// path goes in the place of the pattern subdir.
	home, subdir string
	// first is the log that gets the plain name, where the pattern is a name and a star.
	first string
	// mark ends the word that stands for a log, if that has to differ from another namer's.
	mark string
}

func newNamer(s *script.Script, in script.Input) *namer {
	dirs := strings.Split(firstAlternatives(in.Glob), "/")
	n := &namer{from: path.Base(s.Setup.Glob), to: dirs[len(dirs)-1]}
	if dirs = dirs[:len(dirs)-1]; n.to == "**" {
		n.to, dirs = "*", append(dirs, "**")
	}
	if fixed := strings.Count(in.Dir, "/") + 1; strings.Contains(s.Setup.Glob, "/") && len(dirs) > fixed {
		n.subdir, dirs = dirs[len(dirs)-1], dirs[:len(dirs)-1]
	}
	for _, dir := range dirs {
		if dir != "**" {
			n.home = path.Join(n.home, fill(dir, "main"))
		}
	}
	if i := slices.IndexFunc(s.Steps, func(step script.Step) bool { return watches(s, step.Path) && !step.Is("fault") }); i >= 0 {
		n.first, _ = n.split(path.Base(s.Steps[i].Path))
	}
	return n
}

func (n *namer) step(s script.Step) script.Step {
	if s.Path = n.path(s.Path); s.To != "" && !s.Is("cri") {
		s.To = n.path(s.To)
	}
	return s
}

func (n *namer) path(name string) string {
	elements := strings.Split(name, "/")
	last := len(elements) - 1
	log, suffix := n.split(elements[last])
	if n.subdir != "" && name != "." && (last > 0 || log == "") {
		elements[0] = fill(n.subdir, elements[0])
	}
	if log != "" {
		elements[last] = n.log(log) + suffix
	}
	return path.Join(n.home, path.Join(elements...))
}

// split parts a name into the log that it begins with, if any, and what a rotation has added.
func (n *namer) split(name string) (log, suffix string) {
	for end := 1; end <= len(name); end++ {
		if doublestar.MatchUnvalidated(n.from, name[:end]) {
			return name[:end], name[end:]
		}
	}
	return "", name
}

func (n *namer) log(name string) string {
	word := strings.TrimSuffix(name, ".log") + n.mark
	before, after, _ := strings.Cut(n.to, "*")
	switch last, _ := utf8.DecodeLastRuneInString(before); {
	case n.to == "*":
		return word + name[len(word)-len(n.mark):]
	case after != "" || !unicode.IsLetter(last):
		return fill(n.to, word)
	case name == n.first || word == "*":
		// The star in app.log* is for its rotations.
		return fill(n.to, strings.Repeat("*", strings.Count(word, "*")))
	default:
		return fill(n.to, "-"+word)
	}
}

// fill makes a name that a pattern matches, with the word for its first star.
func fill(pattern, word string) string {
	var name strings.Builder
	for rest := pattern; rest != ""; {
		taken := 1
		switch {
		case rest[0] == '*':
			name.WriteString(word)
			word = ""
		case rest[0] == '?':
			name.WriteByte('0')
		case rest[0] == '[' && strings.Contains(rest, "]"):
			taken = strings.IndexByte(rest, ']') + 1
			candidates := "0a" + rest[1:taken]
			if i := strings.IndexFunc(candidates, func(r rune) bool { return doublestar.MatchUnvalidated(rest[:taken], string(r)) }); i >= 0 {
				r, _ := utf8.DecodeRuneInString(candidates[i:])
				name.WriteRune(r)
			}
		case rest[0] == '\\' && len(rest) > 1:
			taken = 2
			name.WriteByte(rest[1])
		default:
			name.WriteByte(rest[0])
		}
		rest = rest[taken:]
	}
	return name.String()
}

// firstAlternatives replaces each {a,b} with its a, from the inside out.
func firstAlternatives(glob string) string {
	for {
		end := strings.IndexByte(glob, '}')
		start := strings.LastIndexByte(glob[:max(end, 0)], '{')
		if start < 0 {
			return glob
		}
		first, _, _ := strings.Cut(glob[start+1:end], ",")
		glob = glob[:start] + first + glob[end+1:]
	}
}

// keepsMeaning reports whether the new names differ from each other, and are watched if the old
// were. A rotation may come to be watched, since that is what the pipeline's glob makes of one.
func keepsMeaning(s, fitted *script.Script, namers []*namer) bool {
	paths, _ := survey(s)
	paths = slices.Compact(slices.Sorted(slices.Values(append(paths, WatchedPaths(s)...))))
	taken := map[string]bool{}
	for _, old := range paths {
		for _, n := range namers {
			name, rotated := n.path(old), check.LogOf(old) != ""
			if old == "" {
				continue
			}
			if taken[name] || rotated != (check.LogOf(name) != "") || watches(s, old) != watches(fitted, name) && (watches(s, old) || !rotated) {
				return false
			}
			taken[name] = true
		}
	}
	return true
}
