package reports

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A searchLine is how format 1 gives three of a subject's conditions, as in
//
//	search reference --states 300 --profile posix
//
// A subject may have several, and they do not say which of its cases had which.
type searchLine struct {
	conditions
	above  []string
	beside string
}

func (s searchLine) String() string {
	text := "--states " + s.conditions["states"]
	if profile := s.conditions["profile"]; profile != "" {
		text += " --profile " + profile
	}
	if s.conditions["goroutines"] != "" {
		text += " --goroutines"
	}
	return text
}

// isSearchLine leaves the name "search" free for a subject, whose third word is a verdict.
func isSearchLine(words []string) bool {
	return len(words) > 2 && words[0] == "search" && strings.HasPrefix(words[2], "--")
}

func (b *Baseline) addSearch(subject string, flags []string, comment string) error {
	written := strings.Join(flags, " ")
	s := searchLine{readSearch(strings.Split(strings.TrimPrefix(written, "--"), " --")), b.tail, comment}
	if s.conditions == nil || s.String() != written {
		return errors.New("a search is written as: search SUBJECT --states N [--profile NAME] [--goroutines]")
	}
	if slices.ContainsFunc(b.searches[subject], func(earlier searchLine) bool { return maps.Equal(earlier.conditions, s.conditions) }) {
		return errors.New("this search is given twice")
	}
	b.searches[subject], b.tail = append(b.searches[subject], s), nil
	return nil
}

// readSearch takes settings such as "states 5". Without the states it gives nil.
func readSearch(settings []string) conditions {
	c := conditions{}
	for _, setting := range settings {
		switch name, value, _ := strings.Cut(setting, " "); name {
		case "states", "profile":
			c[name] = value
		case "goroutines":
			c[name] = "true"
		}
	}
	if states, err := strconv.Atoi(c["states"]); err != nil || states < 0 || strings.ContainsFunc(c["profile"], isBlank) {
		return nil
	}
	return c
}

// searchOf is for a result with no conditions, whose part has words such as "seed 1, states 5".
func searchOf(part spec.Part, r spec.Result) conditions {
	c := readSearch(strings.Split(part.Settings, ", "))
	if c != nil && (r.World == "proc" || r.Version != "") {
		return conditions{"states": c["states"]}
	}
	return c
}

// searchFor picks the line to hold a case to: one that it meets, if there is one.
func (b *Baseline) searchFor(subject string, now conditions) (was conditions) {
	for _, line := range b.searches[subject] {
		if was == nil || covers(now, line.conditions) && (!covers(now, was) || covers(line.conditions, was)) {
			was = line.conditions
		}
	}
	return was
}

// unmetSearch gives a line that none of a subject's cases meets, or nil.
func (b *Baseline) unmetSearch(subject string, made []conditions) conditions {
	for _, line := range b.searches[subject] {
		if !slices.ContainsFunc(made, func(now conditions) bool { return covers(now, line.conditions) }) {
			return line.conditions
		}
	}
	return nil
}
