package reports

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A search is how hard a run looked for a subject's bugs. A pass says little without it.
type search struct {
	states int
	// profile is empty for a program, on which that flag has no effect.
	profile    string
	goroutines bool
}

// A searchLine is a line of a baseline, such as
//
//	search reference --states 300 --profile posix
type searchLine struct {
	search
	above  []string
	beside string
}

func (s search) String() string {
	text := fmt.Sprint("--states ", s.states)
	if s.profile != "" {
		text += " --profile " + s.profile
	}
	if s.goroutines {
		text += " --goroutines"
	}
	return text
}

func (s search) compare(other search) int {
	return cmp.Or(cmp.Compare(s.states, other.states), cmp.Compare(s.String(), other.String()))
}

// covers holds if s looks at least as hard as other. No profile covers another, since
// the harshest also excuses the most.
func (s search) covers(other search) bool {
	return s.states >= other.states && s.goroutines == other.goroutines &&
		(s.profile == other.profile || s.profile == "" || other.profile == "")
}

// isSearchLine leaves the name "search" free for a subject, whose third word is a verdict.
func isSearchLine(words []string) bool {
	return len(words) > 2 && words[0] == "search" && strings.HasPrefix(words[2], "--")
}

func (b *Baseline) addSearch(subject string, flags []string, comment string) error {
	s, err := parseSearch(flags)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(b.searches[subject], func(earlier searchLine) bool { return earlier.search == s }) {
		return errors.New("this search is given twice")
	}
	b.searches[subject], b.tail = append(b.searches[subject], searchLine{s, b.tail, comment}), nil
	return nil
}

func parseSearch(flags []string) (s search, err error) {
	if len(flags) >= 2 {
		s.states, err = strconv.Atoi(flags[1])
	}
	if len(flags) >= 4 && flags[2] == "--profile" {
		s.profile = flags[3]
	}
	s.goroutines = slices.Contains(flags, "--goroutines")
	if err != nil || s.states < 0 || s.String() != strings.Join(flags, " ") {
		return s, errors.New("a search is written as: search SUBJECT --states N [--profile NAME] [--goroutines]")
	}
	return s, nil
}

// searchOf reads the settings that `run` gives a part, as in "seed 1, profile posix, states 5".
func searchOf(part spec.Part) (s search, stated bool) {
	for setting := range strings.SplitSeq(part.Settings, ", ") {
		switch name, value, _ := strings.Cut(setting, " "); name {
		case "states":
			states, err := strconv.Atoi(value)
			s.states, stated = states, err == nil && states >= 0
		case "profile":
			s.profile = value
		case "goroutines":
			s.goroutines = true
		}
	}
	// A folder may come from anywhere, and its words go into a baseline.
	return s, stated && baselineWord(s.profile) == s.profile
}

// searches has an entry for each subject of the results: its distinct searches, in order.
func (s *Saved) searches() map[string][]search {
	programs := map[string]bool{}
	for _, r := range s.Results.Results {
		programs[r.Subject] = programs[r.Subject] || r.World == "proc"
	}
	found := map[string][]search{}
	for _, part := range divide(s.Results, "") {
		asked, stated := searchOf(part.Part)
		for _, r := range part.results {
			made, all := asked, found[r.Subject]
			if programs[r.Subject] {
				made = search{states: asked.states}
			}
			if stated && !slices.Contains(all, made) {
				all = append(all, made)
			}
			found[r.Subject] = all
		}
	}
	for _, all := range found {
		slices.SortFunc(all, search.compare)
	}
	return found
}

// compareSearches doubts a subject if it had a search that is weaker than any in the
// baseline, or none as strong as one there. The baseline does not say which case had which.
func compareSearches(known map[string][]searchLine, made map[string][]search) (changes []change) {
	for _, subject := range slices.Sorted(maps.Keys(made)) {
		var was []search
		for _, line := range known[subject] {
			was = append(was, line.search)
		}
		slices.SortFunc(was, search.compare)
		now := made[subject]
		name, lines := caseName{subject, describeSearches(now)}, []string{"the baseline has " + describeSearches(was)}
		isWeak := func(s search) bool { return !slices.ContainsFunc(was, s.covers) }
		isUnmet := func(s search) bool { return !slices.ContainsFunc(now, func(n search) bool { return n.covers(s) }) }
		switch {
		case slices.Equal(was, now):
		case len(was) == 0:
			changes = append(changes, change{spec.Pass, "new search", name, nil})
		case slices.ContainsFunc(now, isWeak) || slices.ContainsFunc(was, isUnmet):
			changes = append(changes, change{spec.Inconclusive, "weaker search", name, lines})
		default:
			changes = append(changes, change{spec.Pass, "deeper search", name, lines})
		}
	}
	return changes
}

func describeSearches(all []search) string {
	var texts []string
	for _, s := range all {
		texts = append(texts, s.String())
	}
	return cmp.Or(strings.Join(texts, ", and "), "not stated")
}

func updateSearches(known []searchLine, made []search) (lines []searchLine) {
	var orphaned []string
	for _, s := range made {
		lines = append(lines, searchLine{search: s})
	}
	for _, was := range known {
		if i := slices.Index(made, was.search); i >= 0 {
			lines[i] = was
		} else {
			orphaned = append(orphaned, was.above...)
		}
	}
	if len(lines) > 0 {
		lines[0].above = append(orphaned, lines[0].above...)
	}
	return lines
}
