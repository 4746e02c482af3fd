package shipper

import (
	"fmt"
	"maps"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// multilineStart matches the first line of a record: the others are indented.
const multilineStart = `^\S`

// settingsWith adds those of both kinds to one kind's own.
func settingsWith(own map[string]script.Setting) map[string]script.Setting {
	all := maps.Clone(sharedSettings)
	maps.Copy(all, own)
	return all
}

var sharedSettings = map[string]script.Setting{
	"encoding": {Usage: "NAME", Read: readEncoding},
	"decode": {Usage: "replace|ignore|fail", Read: func(a *script.Args, s *script.Script) {
		s.Setup.Decode = a.OneOf("policy", "replace", "ignore", "fail")
	}},
	"max-line": {Usage: "BYTES", Read: func(a *script.Args, s *script.Script) { s.Setup.MaxLine = a.Count(16, script.MaxBytes) }},
	"framing":  {Usage: "multiline|cri|docker [multiline]", Read: readFraming},
	"needs": {Usage: "byte-order-marks|archives|recursive-links", Many: true, Read: func(a *script.Args, s *script.Script) {
		s.Features = append(s.Features, spec.Feature(a.OneOf("feature", string(spec.FeatureMarks), string(spec.FeatureArchives), string(spec.FeatureRecursiveLinks))))
	}},
}

var followerSettings = map[string]script.Setting{
	"buffer":       bufferSetting,
	"descriptors":  descriptorsSetting,
	"state-prefix": {Read: func(_ *script.Args, s *script.Script) { s.Set(statePrefix, 1) }},
	"watch":        {Usage: "GLOB", Read: func(a *script.Args, s *script.Script) { s.Setup.Glob = readGlob(a) }},
	"skip-to-end":  {Read: func(_ *script.Args, s *script.Script) { s.Setup.SkipToEnd = true }},
}

// statePrefix is set by the setting state-prefix.
var statePrefix = &script.Option{}

// StateIsPrefix reports whether the path of the state directory is to be the start of the logs' path.
func StateIsPrefix(s *script.Script) bool { return s.Number(statePrefix) > 0 }

var spoolSettings = map[string]script.Setting{
	"retire": {Usage: "rename|delete|track", Read: func(a *script.Args, s *script.Script) {
		s.Setup.Retire = a.OneOf("policy", "rename", "delete", "track")
	}},
}

func readFraming(a *script.Args, s *script.Script) {
	name := a.OneOf("framing", "multiline", "cri", "docker")
	s.Setup.CRI, s.Setup.Docker = name == "cri", name == "docker"
	if isContainer(s.Setup) && a.More() {
		name = a.OneOf("second framing", "multiline")
		s.Features = append(s.Features, spec.FeatureContainerMultiline)
	}
	if name == "multiline" {
		s.Setup.Multiline, s.Needs = multilineStart, append(s.Needs, spec.FramedRecords)
	}
}

func readEncoding(a *script.Args, s *script.Script) {
	name := strings.ToLower(a.Text())
	if spec.EncodingNamed(name) == nil {
		a.Among("encoding", name, []string{
			"utf-8", "utf-16", "utf-16le", "utf-16be", "utf-32", "utf-32le", "utf-32be", "gbk", "gb18030", "shift_jis", "iso-8859-1",
		})
	}
	if name != "utf-8" {
		s.Setup.Encoding = name
	}
}

// readGlob bounds the alternatives in braces, since matching may try every combination.
func readGlob(a *script.Args) string {
	const most = 4096
	glob, combinations := a.Path(), 1
	for _, braces := range strings.Split(glob, "{")[1:] {
		combinations = min(combinations*(strings.Count(braces, ",")+1), most+1)
	}
	if !doublestar.ValidatePattern(glob) {
		a.Fail(fmt.Errorf("%q is not a valid glob", glob))
	} else if combinations > most {
		a.Fail(fmt.Errorf("the braces in %q combine in more than the limit of %d ways", glob, most))
	}
	return glob
}
