package reports

import (
	"strconv"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// migrateTextToData fills in the data that earlier releases stored only as text. Their
// words can never change, and this file alone reads them.
func migrateTextToData(document *spec.Results) {
	for i, p := range document.Parts {
		if p.Options == nil && p.Settings != "" {
			document.Parts[i].Options = optionsFromText(p.Settings)
		}
	}
	for i, r := range document.Results {
		if r.Search == "" && r.World == spec.WorldSimulated {
			document.Results[i].Search = searchFromText(r.Coverage)
		}
	}
}

// optionsFromText reads a list such as "seed 1, profile posix, states 5". It leaves out
// what it cannot read, and the gate then takes the test for a weaker one.
func optionsFromText(settings string) *spec.Options {
	var o spec.Options
	for setting := range strings.SplitSeq(settings, ", ") {
		switch name, value, _ := strings.Cut(setting, " "); {
		case name == "subject":
			o.Subject = value
		case name == "seed":
			o.Seed, _ = strconv.ParseUint(value, 10, 64)
		case name == "profile":
			o.Profile = value
		case name == "states":
			if n, err := strconv.Atoi(value); err == nil {
				o.States = &n
			}
		case name == "goroutines":
			o.Goroutines = true
		case setting == "a corpus":
			o.Corpus = true
		case name == "cases":
			o.Cases, _ = strconv.Atoi(value)
		case name == "scenarios":
			o.Scenarios, _ = strconv.Atoi(value)
		case name == "duration":
			o.Duration, _ = time.ParseDuration(value)
		case name == "kind":
			o.Kinds = append(o.Kinds, value)
		}
	}
	return &o
}

// searchFromText gives none for a sweep that was stopped, whose text does not say its kind.
func searchFromText(coverage string) spec.Search {
	switch {
	case coverage == "one run":
		return spec.NoSearch
	case strings.HasPrefix(coverage, "kills only"):
		return spec.SweepKills
	case strings.Contains(coverage, "crashed at random"):
		return spec.Random
	case strings.Contains(coverage, "crash points, exhaustive"):
		return spec.Sweep
	default:
		return ""
	}
}
