package shipper

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/shipwreck/shipwreck/scenarios/spec"

	"github.com/shipwreck/shipwreck/scenarios/script"
)

// ReusesInodes reports whether a step asks for a freed inode number.
func ReusesInodes(s *script.Script) bool { return s.Uses(reuseOption) }

// features lists what the script needs of a shipper.
func features(s *script.Script) []spec.Feature {
	u := s.Setup
	needed := map[spec.Feature]bool{
		spec.FeatureSpool: u.Spool, spec.FeatureRetire: u.Retire != "" && u.Retire != "rename",
		spec.FeatureEncoding: u.Encoding != "", spec.FeatureDecode: u.Decode != "",
		spec.FeatureMaxLine: u.MaxLine > 0, spec.FeatureMultiline: u.Multiline != "", spec.FeatureCRI: u.CRI,
		spec.FeatureSkipToEnd: u.SkipToEnd, spec.FeatureRecursive: strings.Contains(u.Glob, "**"),
		spec.FeatureGzip: readsGzip(s),
	}
	return slices.DeleteFunc(spec.Features(), func(f spec.Feature) bool { return !needed[f] && !slices.Contains(s.Features, f) })
}

func readsGzip(s *script.Script) bool {
	return slices.ContainsFunc(s.Steps, func(step script.Step) bool { return step.Is("gzip") && watches(s, step.To) })
}

// rotates reports whether a step gives a watched file another name, or copies it.
func rotates(s *script.Script, step *script.Step) bool {
	return !step.Is("cri") && step.To != "" && watches(s, step.Path)
}

// rotatesInsideGlob reports whether a watched file gets a second name or a copy
// that the glob matches too.
func rotatesInsideGlob(s *script.Script) bool {
	return slices.ContainsFunc(s.Steps, func(step script.Step) bool { return rotates(s, &step) && watches(s, step.To) })
}

// keepingRotated returns the script with a glob that matches its rotated files
// too, or nil if a trailing * does not make it so.
func keepingRotated(s *script.Script) *script.Script {
	leaves := func(s *script.Script) bool {
		return slices.ContainsFunc(s.Steps, func(step script.Step) bool {
			return rotates(s, &step) && !step.Is("symlink") && !watches(s, step.To)
		})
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
	var paths []string
	var links []symlink
	for i := range s.Steps {
		step := &s.Steps[i]
		if step.Is("symlink") {
			links = append(links, symlink{step.To, step.Path})
		}
		if !step.Is("fault") && !step.Is("backdate") {
			paths = append(paths, step.Path)
		}
		if !step.Is("cri") {
			paths = append(paths, step.To)
		}
	}
	for range min(len(links), maxLinkDepth) {
		slices.Sort(paths)
		paths = slices.Compact(paths)
		for _, path := range paths {
			for _, l := range links {
				if alias, ok := l.alias(path); ok {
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
	return strings.NewReplacer("**", "probe", "*", "probe", "?", "p").Replace(s.Setup.Glob)
}

func watches(s *script.Script, path string) bool {
	return path != "" && doublestar.MatchUnvalidated(s.Setup.Glob, path)
}

// syncsEachStep reports whether the writer syncs after every step. It must wherever a
// power loss could leave bytes whose meaning only a decoder would know, since the
// oracle has none.
func syncsEachStep(s *script.Script) bool {
	return framed(s) || s.Setup.SkipToEnd || s.Setup.Spool || s.Has("gzip")
}

// framed reports whether records are anything but the lines of the files.
func framed(s *script.Script) bool {
	u := s.Setup
	return u.Encoding != "" || u.Decode != "" || u.Multiline != "" || u.CRI || s.Uses(yieldsOption)
}
