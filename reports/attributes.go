package reports

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/shipwreck/shipwreck/internal/usertext"
)

// A fact is a line of a baseline that gives a named value to cases:
//
//	with tail * states=1200
//	size tail rotation/late-writer no-loss=1..4
type fact struct {
	value  string
	above  []string
	beside string
}

// facts are all the lines of one kind, by their cases and then by name.
type facts map[caseName]map[string]fact

// The words that start such a line.
const (
	conditionWord = "with"
	sizeWord      = "size"
)

// every stands for any subject, any scenario or any value of a condition.
const every = "*"

// isFact leaves those words free as names of subjects, whose fourth word is a clause.
func isFact(words []string) bool {
	return len(words) >= 4 && (words[0] == conditionWord || words[0] == sizeWord) && strings.Contains(words[3], "=")
}

func (b *Baseline) addFact(words []string, comment string) error {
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
	to.set(cases, name, fact{value, b.tail, comment})
	b.tail = nil
	return nil
}

func (all facts) set(cases caseName, name string, f fact) {
	if all[cases] == nil {
		all[cases] = map[string]fact{}
	}
	all[cases][name] = f
}

func (all facts) cases() []caseName { return slices.SortedFunc(maps.Keys(all), caseName.compare) }

// of gives the values that hold for a case. The line that names it most closely decides.
func (all facts) of(c caseName) map[string]string {
	values := map[string]string{}
	for _, cases := range []caseName{{every, every}, {every, c.scenario}, {c.subject, every}, c} {
		for name, f := range all[cases] {
			values[name] = f.value
		}
	}
	return values
}

func (all facts) lines(word string, cases caseName) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(all[cases])) {
		f := all[cases][name]
		setting := name + "=" + f.value
		if strings.ContainsAny(setting, `"#`) || strings.ContainsFunc(setting, isBlank) || usertext.Printable(setting) != setting {
			setting = strconv.Quote(setting)
		}
		lines = append(append(lines, f.above...), strings.TrimSpace(fmt.Sprintf("%s %s %s %s", word, cases, setting, f.beside)))
	}
	return lines
}

// keepComments gives each line the comments of the one that it replaces, and returns those
// that stood above a line that went.
func (all facts) keepComments(old facts) (orphaned []string) {
	for _, cases := range old.cases() {
		for _, name := range slices.Sorted(maps.Keys(old[cases])) {
			was := old[cases][name]
			if now, kept := all[cases][name]; kept {
				all[cases][name] = fact{now.value, was.above, was.beside}
			} else {
				orphaned = append(orphaned, was.above...)
			}
		}
	}
	return orphaned
}

// comment puts lines above the first of the facts, and returns them if there is none.
func (all facts) comment(lines []string) (left []string) {
	if len(all) == 0 {
		return lines
	}
	first := all[slices.MinFunc(slices.Collect(maps.Keys(all)), caseName.compare)]
	name := slices.MinFunc(slices.Collect(maps.Keys(first)), cmp.Compare)
	first[name] = fact{first[name].value, slices.Concat(lines, first[name].above), first[name].beside}
	return nil
}
