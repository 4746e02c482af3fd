package reports

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// An attribute is a line of a baseline that gives a named value to cases:
//
//	with tail * states=1200
//	size tail rotation/late-writer no-loss=1..4
type attribute struct {
	value string
	comments
}

// attributes are all the lines of one kind, by their cases and then by name.
type attributes map[caseName]map[string]attribute

// The words that start such a line.
const (
	conditionWord = "with"
	sizeWord      = "size"
)

// every stands for any subject, any scenario or any value of a condition.
const every = "*"

// isAttribute leaves those words free as names of subjects, whose fourth word is a clause.
func isAttribute(words []string) bool {
	return len(words) >= 4 && (words[0] == conditionWord || words[0] == sizeWord) && strings.Contains(words[3], "=")
}

func (b *Baseline) addAttribute(words []string, comment string) error {
	cases, to := caseName{words[1], words[2]}, b.conditions
	name, value, _ := strings.Cut(words[3], "=")
	if len(words) > 4 || name == "" || value == "" {
		return fmt.Errorf("this line is written as: %s SUBJECT SCENARIO NAME=VALUE", words[0])
	}
	if words[0] == sizeWord {
		if _, err := parseSize(value); err != nil {
			return err
		}
		if err := checkSizeName(name); err != nil {
			return err
		}
		to = b.sizes
	}
	if _, twice := to[cases][name]; twice {
		return errors.New("this is given twice")
	}
	to.set(cases, name, attribute{value, b.takeComments(comment)})
	return nil
}

func (all attributes) set(cases caseName, name string, a attribute) {
	if all[cases] == nil {
		all[cases] = map[string]attribute{}
	}
	all[cases][name] = a
}

func (all attributes) cases() []caseName { return slices.SortedFunc(maps.Keys(all), caseName.compare) }

// of gives the values that hold for a case. The line that names it most closely decides.
func (all attributes) of(c caseName) map[string]string {
	values := map[string]string{}
	for _, cases := range []caseName{{every, every}, {every, c.scenario}, {c.subject, every}, c} {
		for name, a := range all[cases] {
			values[name] = a.value
		}
	}
	return values
}

func (all attributes) lines(word string, cases caseName) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(all[cases])) {
		a := all[cases][name]
		lines = append(lines, a.around(fmt.Sprintf("%s %s %s", word, cases, quoteIfNeeded(name+"="+a.value, `"#`)))...)
	}
	return lines
}

// keepComments gives each line the comments of the one that it replaces, and returns those
// that stood above a line that went.
func (all attributes) keepComments(old attributes) (orphaned []string) {
	for _, cases := range old.cases() {
		for _, name := range slices.Sorted(maps.Keys(old[cases])) {
			was := old[cases][name]
			if now, kept := all[cases][name]; kept {
				all[cases][name] = attribute{now.value, was.comments}
			} else {
				orphaned = append(orphaned, was.above...)
			}
		}
	}
	return orphaned
}
