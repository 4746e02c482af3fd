package script

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// longWait is the most that a scenario may sleep in real time, in one step.
const longWait = 30 * time.Second

// Capabilities lists what the script needs of its world and its subject, besides features.
func (s *Script) Capabilities() []spec.Capability {
	var needed []spec.Capability
	for i := range s.Steps {
		step := &s.Steps[i]
		if step.verb.needs != "" {
			needed = append(needed, step.verb.needs)
		}
		if step.atDelivery() {
			needed = append(needed, spec.SinkFaults)
		} else if step.at != "" {
			needed = append(needed, spec.DiskCalls)
		}
		if step.is("trim") || step.is("hollow") {
			needed = append(needed, spec.Trimming)
		}
		if step.is("resend") || step.impatient {
			needed = append(needed, spec.Idempotence)
		}
		if step.is("wait") && step.duration > longWait {
			needed = append(needed, spec.LongWaits)
		}
	}
	if s.Setup.Multiline != "" {
		needed = append(needed, spec.FramedRecords)
	}
	slices.Sort(needed)
	return slices.Compact(needed)
}

func (s *Step) is(name string) bool { return s.name == name }

func (s *Step) atDelivery() bool { return s.at == "deliver" || s.at == "ack" }

// waitsForACall reports whether the step takes effect only at some call to the disk.
func (s *Step) waitsForACall() bool { return s.is("fault") || s.at != "" && !s.atDelivery() }

// NeedsDisk reports whether the script can run only on a simulated disk.
func (s *Script) NeedsDisk() bool {
	return slices.ContainsFunc(s.Capabilities(), spec.Capability.OfTheDisk)
}

// ReusesInodes reports whether a step asks for a freed inode number.
func (s *Script) ReusesInodes() bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.reuse })
}

// HasClients reports whether the script has concurrent clients.
func (s *Script) HasClients() bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.is("clients") })
}

// Features lists what the script needs of a shipper.
func (s *Script) Features() []spec.Feature {
	u := s.Setup
	needed := map[spec.Feature]bool{
		spec.FeatureSpool: u.Spool, spec.FeatureRetire: u.Retire != "" && u.Retire != "rename",
		spec.FeatureEncoding: u.Encoding != "", spec.FeatureDecode: u.Decode != "",
		spec.FeatureMaxLine: u.MaxLine > 0, spec.FeatureMultiline: u.Multiline != "", spec.FeatureCRI: u.CRI,
		spec.FeatureSkipToEnd: u.SkipToEnd, spec.FeatureRecursive: strings.Contains(u.Glob, "**"),
		spec.FeatureGzip:       s.readsGzip(),
		spec.FeatureLastCommit: slices.ContainsFunc(s.Steps, func(step Step) bool { return step.last }),
	}
	return slices.DeleteFunc(spec.Features(), func(f spec.Feature) bool { return !needed[f] && !slices.Contains(s.needs, f) })
}

func (s *Script) readsGzip() bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.is("gzip") && s.watches(step.to) })
}

// EncodingName spells an encoding as a scenario's set-up does.
func EncodingName(name string) (string, error) {
	if name = strings.ToLower(name); encodingNamed(name) == nil {
		return "", fmt.Errorf("%.40q is not the IANA name of a known encoding, such as utf-16le", name)
	}
	return name, nil
}

// rotates reports whether a step gives a watched file another name, or copies it.
func (s *Script) rotates(step *Step) bool {
	return !step.is("cri") && step.to != "" && s.watches(step.path)
}

// RotatesInsideGlob reports whether a watched file gets a second name or a copy
// that the glob matches too.
func (s *Script) RotatesInsideGlob() bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return s.rotates(&step) && s.watches(step.to) })
}

// KeepingRotated returns the script with a glob that matches its rotated files
// too, or nil if a trailing * does not make it so.
func (s *Script) KeepingRotated() *Script {
	leaves := func(s *Script) bool {
		return slices.ContainsFunc(s.Steps, func(step Step) bool {
			return s.rotates(&step) && !step.is("symlink") && !s.watches(step.to)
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
func (s *Script) WatchedPaths() []string {
	var paths []string
	var links []symlink
	for i := range s.Steps {
		step := &s.Steps[i]
		if step.is("symlink") {
			links = append(links, symlink{step.to, step.path})
		}
		if !step.is("fault") && !step.is("backdate") {
			paths = append(paths, step.path)
		}
		if !step.is("cri") {
			paths = append(paths, step.to)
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
	paths = slices.DeleteFunc(paths, func(p string) bool { return !s.watches(p) })
	if len(paths) == 0 {
		return []string{s.freshPath()}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// freshPath makes up a path for the glob to match.
func (s *Script) freshPath() string {
	return strings.NewReplacer("**", "probe", "*", "probe", "?", "p").Replace(s.Setup.Glob)
}

func (s *Script) watches(path string) bool {
	return path != "" && doublestar.MatchUnvalidated(s.Setup.Glob, path)
}

// careful reports whether the writer syncs after every step. It must wherever a
// power loss could leave bytes whose meaning only a decoder would know, since the
// oracle has none.
func (s *Script) careful() bool {
	return s.framed() || s.Setup.SkipToEnd || s.Setup.Spool ||
		slices.ContainsFunc(s.Steps, func(step Step) bool { return step.is("gzip") })
}

// framed reports whether records are anything but the lines of the files.
func (s *Script) framed() bool {
	u := s.Setup
	return u.Encoding != "" || u.Decode != "" || u.Multiline != "" || u.CRI ||
		slices.ContainsFunc(s.Steps, func(step Step) bool { return step.declared })
}
