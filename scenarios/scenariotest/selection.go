package scenariotest

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/internal/suggest"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

const extension = ".scenario"

func checkSubject(subj *subject.Subject) error {
	if subj == nil || !kinds.Concern(subj) {
		return errors.New("the subject has nothing to test: it needs a Program or one of the Open functions")
	}
	return nil
}

// selection lists the suite's scenarios that concern the subject.
func (s Suite) selection(subj *subject.Subject) ([]*scenarios.Scenario, error) {
	if err := checkSubject(subj); err != nil {
		return nil, err
	}
	if s.Options.States < scenarios.AsWritten {
		return nil, fmt.Errorf("in Options: States is %d, which is neither a budget nor scenarios.AsWritten", s.Options.States)
	}
	var selected []*scenarios.Scenario
	var exclusions []string
	for _, pattern := range s.Scenarios {
		if rest, excludes := strings.CutPrefix(pattern, "!"); excludes {
			exclusions = append(exclusions, rest)
			continue
		}
		found, err := find(pattern)
		if err != nil {
			return nil, fmt.Errorf("in Scenarios: %w", err)
		}
		for _, scenario := range found {
			if i := slices.Index(names(selected), scenario.Name()); i < 0 {
				selected = append(selected, scenario)
			} else if selected[i] != scenario {
				return nil, fmt.Errorf("in Scenarios: %q adds a second scenario named %q", pattern, scenario.Name())
			}
		}
	}
	if selected == nil {
		selected = scenarios.Catalog()
	}
	for _, pattern := range exclusions {
		found, err := matching(pattern, selected)
		if err != nil {
			return nil, fmt.Errorf("in Scenarios: %w", err)
		}
		selected = slices.DeleteFunc(selected, func(s *scenarios.Scenario) bool { return slices.Contains(found, s) })
	}
	selected = slices.DeleteFunc(selected, func(s *scenarios.Scenario) bool { return !s.Concerns(subj) })
	if len(selected) == 0 {
		return nil, fmt.Errorf("nothing was exercised: no selected scenario is for the kind of subject that %s is", subj.Name)
	}
	for _, name := range s.KnownFailures {
		if !slices.Contains(names(selected), name) {
			return nil, fmt.Errorf("in KnownFailures: %w", suggest.Unknown("selected scenario", name, names(selected)))
		}
	}
	return selected, nil
}

func find(pattern string) ([]*scenarios.Scenario, error) {
	if !strings.HasSuffix(pattern, extension) {
		return matching(pattern, scenarios.Catalog())
	}
	files, _ := filepath.Glob(pattern)
	if len(files) == 0 {
		// It may be a name with a bracket in it. If not, Load says what is wrong.
		files = []string{pattern}
	}
	found := make([]*scenarios.Scenario, len(files))
	for i, file := range files {
		var err error
		if found[i], err = scenarios.Load(file); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func matching(pattern string, among []*scenarios.Scenario) ([]*scenarios.Scenario, error) {
	found := slices.DeleteFunc(slices.Clone(among), func(s *scenarios.Scenario) bool { return !scenarios.Match(pattern, s.Name()) })
	if len(found) > 0 {
		return found, nil
	}
	known := names(among)
	for _, s := range among {
		known = append(known, path.Dir(s.Name())+"/*")
	}
	return nil, suggest.Unknown("scenario", pattern, known)
}

func names(all []*scenarios.Scenario) []string {
	names := make([]string, len(all))
	for i, s := range all {
		names[i] = s.Name()
	}
	return names
}
