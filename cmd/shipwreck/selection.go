package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/shipwreck/shipwreck/internal/suggest"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

// A catalog is the built-in things of one kind, and the way to load one from a file.
type catalog[T comparable] struct {
	kind       string
	builtIn    []T
	name       func(T) string
	extensions []string
	load       func(path string) (T, error)
}

func selectSubjects(patterns []string) ([]*subject.Subject, error) {
	builtIn := subjects.All()
	for _, pattern := range patterns {
		if _, err := os.Stat(pattern); err == nil {
			continue
		}
		if s, err := subjects.Cured(pattern); err != nil {
			return nil, err
		} else if s != nil {
			builtIn = append(builtIn, s)
		}
	}
	return catalog[*subject.Subject]{
		"subject", builtIn, func(s *subject.Subject) string { return s.Name }, []string{".yaml", ".yml"}, loadSubject,
	}.pick(patterns)
}

// loadSubject refuses a remedy for a scenario that there is not, since no report would ever show it.
func loadSubject(path string) (*subject.Subject, error) {
	s, err := subjects.Load(path)
	if err != nil || s.Remedies == nil {
		return s, err
	}
	var names []string
	for _, scenario := range scenarios.Catalog() {
		names = append(names, scenario.Name())
	}
	for _, r := range s.Remedies {
		if i := slices.IndexFunc(r.Scenarios, func(name string) bool { return !slices.Contains(names, name) }); i >= 0 {
			return nil, fmt.Errorf("%s: the remedy %s: %w", path, r.Name, suggest.Unknown("scenario", r.Scenarios[i], names))
		}
	}
	return s, nil
}

func selectScenarios(patterns []string) ([]*scenarios.Scenario, error) {
	return catalog[*scenarios.Scenario]{
		"scenario", scenarios.Catalog(), (*scenarios.Scenario).Name, []string{".scenario"}, scenarios.Load,
	}.pick(patterns)
}

// pick returns what the patterns select, each thing once. A pattern that selects
// nothing is an error.
func (s catalog[T]) pick(patterns []string) ([]T, error) {
	var picked []T
	origins := map[string]string{}
	for _, pattern := range patterns {
		found, origin, err := s.find(pattern)
		if err != nil {
			return nil, err
		}
		for _, thing := range found {
			name := s.name(thing)
			if earlier, twice := origins[name]; !twice {
				origins[name], picked = origin, append(picked, thing)
			} else if earlier != origin {
				return nil, fmt.Errorf("two %ss are named %q, from %s and from %s; results need one name each", s.kind, name, earlier, origin)
			}
		}
	}
	return picked, nil
}

func (s catalog[T]) find(pattern string) (found []T, origin string, err error) {
	var known []string
	for _, thing := range s.builtIn {
		name := s.name(thing)
		if scenarios.Match(pattern, name) {
			found = append(found, thing)
		}
		known = append(known, name)
		if family, _, ok := strings.Cut(name, "/"); ok {
			known = append(known, family+"/*")
		}
	}
	if len(found) > 0 {
		return found, "shipwreck itself", nil
	}
	info, err := os.Stat(pattern)
	if err == nil && !info.IsDir() || slices.Contains(s.extensions, strings.ToLower(filepath.Ext(pattern))) {
		thing, err := s.load(pattern)
		return []T{thing}, filepath.Clean(pattern), err
	}
	return nil, "", suggest.Unknown(s.kind, pattern, known)
}

func parseShard(text string) (shard, shards int, err error) {
	first, second, _ := strings.Cut(text, "/")
	shard, badShard := strconv.Atoi(first)
	shards, badShards := strconv.Atoi(second)
	if badShard != nil || badShards != nil || shard < 0 || shard >= shards {
		return 0, 0, fmt.Errorf("--shard %q is not of the form I/N, with I from 0 to N-1", text)
	}
	return shard, shards, nil
}
