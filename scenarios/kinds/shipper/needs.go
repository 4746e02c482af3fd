package shipper

import (
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// ReusesInodes reports whether a step asks for a freed inode number.
func ReusesInodes(s *script.Script) bool { return s.Uses(reuseOption) }

// features lists what the script needs of a shipper.
func features(s *script.Script) []spec.Feature {
	u := s.Setup
	needed := map[spec.Feature]bool{
		spec.FeatureSpool: u.Spool, spec.FeatureRetire: u.Retire != "" && u.Retire != "rename",
		spec.FeatureEncoding: u.Encoding != "", spec.FeatureDecode: u.Decode != "",
		spec.FeatureMaxLine: u.MaxLine > 0, spec.FeatureMultiline: u.Multiline != "", spec.FeatureCRI: u.CRI, spec.FeatureDocker: u.Docker,
		spec.FeatureSkipToEnd: u.SkipToEnd, spec.FeatureRecursive: strings.Contains(u.Glob, "**") && !hasOwnNames(s),
		spec.FeatureGzip: readsGzip(s),
	}
	return slices.DeleteFunc(spec.Features(), func(f spec.Feature) bool { return !needed[f] && !slices.Contains(s.Features, f) })
}

func readsGzip(s *script.Script) bool {
	return slices.ContainsFunc(s.Steps, func(step script.Step) bool { return step.Is("gzip") && watches(s, step.To) })
}

// A move is a step that gives a file another name, or copies it.
type move struct {
	from, to string
	link     bool
}

// survey lists the paths that the steps name, and the moves. A renamed directory moves each
// path that has been named in it.
func survey(s *script.Script) (paths []string, moves []move) {
	known, dirs := map[string]bool{}, map[string]bool{}
	add := func(names ...string) {
		for _, name := range names {
			known[name] = true
			for dir := path.Dir(name); !dirs[dir]; dir = path.Dir(dir) {
				dirs[dir] = true
			}
		}
	}
	for i := range s.Steps {
		switch step := &s.Steps[i]; {
		case slices.Contains([]string{"fault", "backdate", "postdate", "chmod", "mkdir", "fifo"}, step.Name):
		case step.Is("remove") && dirs[step.Path]:
		case step.Is("write-each"):
			add(numbered(step.Path, step.Count)...)
		case step.Is("rename") && dirs[step.Path]:
			for _, from := range below(known, step.Path) {
				to, _ := symlink{step.To, step.Path}.alias(from)
				add(to)
				moves = append(moves, move{from: from, to: to})
			}
		case step.To == "" || step.Is("cri"):
			add(step.Path)
		default:
			add(step.Path, step.To)
			moves = append(moves, move{step.Path, step.To, step.Is("symlink")})
		}
	}
	return slices.Collect(maps.Keys(known)), moves
}

// rotatesInsideGlob reports whether a watched file gets a second name or a copy
// that the glob matches too.
func rotatesInsideGlob(s *script.Script) bool {
	_, moves := survey(s)
	return slices.ContainsFunc(moves, func(m move) bool { return watches(s, m.from) && watches(s, m.to) })
}

// keepingRotated returns the script with a glob that matches its rotated files
// too, or nil if a trailing * does not make it so.
func keepingRotated(s *script.Script) *script.Script {
	_, moves := survey(s)
	leaves := func(s *script.Script) bool {
		return slices.ContainsFunc(moves, func(m move) bool { return watches(s, m.from) && !m.link && !watches(s, m.to) })
	}
	if !leaves(s) {
		return s
	}
	wider := *s
	if wider.Setup.Glob += "*"; strings.HasSuffix(s.Setup.Glob, "*") || leaves(&wider) {
		return nil
	}
	return &wider
}

// WatchedPaths lists the paths that the steps name or link to and the glob matches,
// for a shipper that takes names and no glob. It is never empty.
func WatchedPaths(s *script.Script) []string {
	paths, moves := survey(s)
	links := slices.DeleteFunc(moves, func(m move) bool { return !m.link })
	for range min(len(links), maxLinkDepth) {
		slices.Sort(paths)
		paths = slices.Compact(paths)
		for _, path := range paths {
			for _, l := range links {
				if alias, ok := (symlink{l.to, l.from}).alias(path); ok {
					paths = append(paths, alias)
				}
			}
		}
	}
	paths = slices.DeleteFunc(paths, func(p string) bool { return !watches(s, p) })
	if len(paths) == 0 {
		return []string{freshPath(s)}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// freshPath makes up a path for the glob to match.
func freshPath(s *script.Script) string {
	if hasOwnNames(s) {
		return newNamer(&script.Script{Setup: spec.Setup{Glob: "*.log"}}, s.Inputs[0]).path("probe.log")
	}
	return strings.NewReplacer("**", "probe", "*", "probe", "?", "p").Replace(s.Setup.Glob)
}

func watches(s *script.Script, path string) bool {
	return path != "" && doublestar.MatchUnvalidated(s.Setup.Glob, path)
}

// syncsEachStep reports whether the writer syncs after every step. It must wherever a
// power loss could leave bytes whose meaning only a decoder would know, since the
// oracle has none, and where a file is too large to be read back.
func syncsEachStep(s *script.Script) bool {
	return framed(s) || s.Setup.SkipToEnd || s.Setup.Spool || s.Has("gzip") || s.Has("preallocate") || s.Uses(sparseOption)
}

// framed reports whether records are anything but the lines of the files.
func framed(s *script.Script) bool {
	u := s.Setup
	return u.Encoding != "" || u.Decode != "" || u.Multiline != "" || isContainer(u) || s.Uses(yieldsOption) || hasMultilineShape(s)
}

// hazard names what the script does that every shipper has to cope with, whatever
// its documentation says, or is empty. It goes by the steps and not by the name, so
// it holds for anyone's scenario.
func hazard(s *script.Script) spec.Hazard {
	const shortFile = 16
	written := map[string]bool{}
	for i := range s.Steps {
		step, rest := &s.Steps[i], s.Steps[i+1:]
		first := step.Is("write") && !written[step.Path]
		written[step.Path] = written[step.Path] || first
		switch {
		case step.Is("rotate"):
			return spec.UsualRotation
		case step.Given(reuseOption):
			return spec.InodeReuse
		case step.DiskHazard() != "":
			return step.DiskHazard()
		case step.Given(sharedOption) || step.Number(prefixOption) > 0:
			return spec.SharedHeaders
		case step.Given(emojiOption) || hasWideCharacter(step.Text):
			return spec.SplitCharacters
		case first && step.Literal && len(step.Text) < shortFile && plainLines(step.Text):
			return spec.ShortFiles
		case step.Is("truncate") && linesTo(step.Path, unobserved(rest)) >= max(1, linesTo(step.Path, s.Steps[:i])):
			return spec.Regrowth
		case step.Is("pause") && renamesUnread(unobserved(rest)):
			return spec.UnreadAtRename
		}
	}
	return ""
}

func hasWideCharacter(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf && r != utf8.RuneError })
}

// plainLines tells text that is only short from text that tests something else.
func plainLines(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && (r < ' ' || r > '~') })
}

// unobserved is the leading steps, for which the subject is given no time.
func unobserved(steps []script.Step) []script.Step {
	end := slices.IndexFunc(steps, func(s script.Step) bool { return !s.Verb.Instant })
	if end < 0 {
		return steps
	}
	return steps[:end]
}

func linesTo(path string, steps []script.Step) (lines int) {
	for i := range steps {
		if step := &steps[i]; step.Is("write") && step.Path == path {
			lines += step.Count + strings.Count(step.Text, "\n")
		}
	}
	return lines
}

// renamesUnread reports whether a file is written to and then renamed, and its new
// name is left alone.
func renamesUnread(steps []script.Step) bool {
	for i := range steps {
		step := &steps[i]
		if step.Is("rename") && linesTo(step.Path, steps[:i]) > 0 &&
			!slices.ContainsFunc(steps[i:], func(later script.Step) bool { return later.Is("remove") && later.Path == step.To }) {
			return true
		}
	}
	return false
}
