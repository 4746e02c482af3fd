package reports

import (
	"errors"
	"regexp"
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
	flags string
	conditions
	comments
}

var searchForm = regexp.MustCompile(`^--states (\d{1,18})(?: --profile ([!-~]+))?( --goroutines)?$`)

// isSearchLine leaves the name "search" free for a subject, whose third word is a verdict.
func isSearchLine(words []string) bool {
	return len(words) > 2 && words[0] == "search" && strings.HasPrefix(words[2], "--")
}

func (b *Baseline) addSearch(subject, flags, comment string) error {
	parts := searchForm.FindStringSubmatch(flags)
	if parts == nil {
		return errors.New("a search is written as: search SUBJECT --states N [--profile NAME] [--goroutines]")
	}
	s := searchLine{flags, searchConditions(parts[1], parts[2], parts[3] != ""), b.takeComments(comment)}
	if slices.ContainsFunc(b.searches[subject], func(earlier searchLine) bool { return earlier.flags == flags }) {
		return errors.New("this search is given twice")
	}
	b.searches[subject] = append(b.searches[subject], s)
	return nil
}

func searchConditions(states, profile string, goroutines bool) conditions {
	c := conditions{"states": states, "profile": profile}
	if goroutines {
		c["goroutines"] = "true"
	}
	return c
}

// searchOf is for a result with no conditions, and gives those that its part's options imply.
func searchOf(o *spec.Options, r spec.Result) conditions {
	switch {
	case o == nil || o.States == nil || *o.States < 0:
		return nil
	case r.World == spec.WorldProcess || r.Version != "":
		return conditions{"states": strconv.Itoa(*o.States)}
	default:
		return searchConditions(strconv.Itoa(*o.States), o.Profile, o.Goroutines)
	}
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
