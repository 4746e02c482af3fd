package reports

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// Saved is the results of one or more folders, merged.
type Saved struct {
	spec.Results
	// sources are the files that were read, as they were then. folders has the one of each case.
	sources map[string]fs.FileInfo
	folders map[caseName]string
}

type caseName struct{ subject, scenario string }

func nameOf(r spec.Result) caseName { return caseName{r.Subject, r.Scenario} }

// caseOf gives the case that a cause's example is from.
func caseOf(c spec.Cause) caseName { return caseName{c.Subject, c.Cases[0]} }

func (n caseName) compare(other caseName) int {
	return cmp.Or(cmp.Compare(n.subject, other.subject), cmp.Compare(n.scenario, other.scenario))
}

// partResults are a part and the results that it gave.
type partResults struct {
	spec.Part
	results []spec.Result
	file    string
}

// Load reads folders, or their results.json files, and merges them. All the shards of
// a run, in any order, give what one run would have. Results that overlap or contradict
// each other are an error; those that are merely incomplete are told by [Saved.Verdict].
func Load(paths ...string) (*Saved, error) {
	saved := &Saved{Results: spec.Results{Format: spec.ResultsFormat}, sources: map[string]fs.FileInfo{}, folders: map[caseName]string{}}
	var runs [][]partResults
	runOf, cases, programs := map[string]int{}, 0, programFiles{}
	for _, path := range paths {
		file, err := findResults(path)
		if err != nil {
			return nil, err
		}
		document, err := saved.read(file)
		if err != nil {
			return nil, err
		}
		if cases += len(document.Results); cases > maxCases {
			return nil, fmt.Errorf("%s: with it there are more results than the limit of %s", file, grouped(maxCases))
		}
		if saved.Causes = append(saved.Causes, slices.DeleteFunc(document.Causes, func(c spec.Cause) bool { return !isSearched(c) })...); len(saved.Causes) > maxCases {
			return nil, fmt.Errorf("%s: with it there are more causes than the limit of %s", file, grouped(maxCases))
		}
		if len(paths) == 1 {
			// The run that they are against is not at hand to make them again.
			saved.Contrasts = slices.DeleteFunc(document.Contrasts, func(c spec.Contrast) bool { return !c.Earlier })
		}
		if err := saved.addFigures(document); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		if err := programs.add(document.Programs, file); err != nil {
			return nil, err
		}
		for _, s := range splitByPart(document, file) {
			if at, known := runOf[s.Plan]; known && s.Plan != "" {
				runs[at] = append(runs[at], s)
			} else {
				runOf[s.Plan], runs = len(runs), append(runs, []partResults{s})
			}
		}
	}
	saved.Programs = programs.merged()
	for _, shards := range runs {
		if err := saved.addRun(shards); err != nil {
			return nil, err
		}
	}
	return saved, nil
}

// Unsaved is what [Load] would give for the results of one whole run, had they been saved.
func Unsaved(document spec.Results) *Saved {
	saved := &Saved{Results: document, folders: map[caseName]string{}}
	for _, r := range document.Results {
		saved.folders[nameOf(r)] = ""
	}
	return saved
}

func (s *Saved) read(file string) (spec.Results, error) {
	// A run that starts meanwhile takes the marker away.
	marked := isMarked(filepath.Dir(file))
	s.sources[file], _ = os.Stat(file) // Reading it reports any error.
	document, err := readResults(file)
	if err != nil {
		return document, err
	}
	migrateTextToData(&document)
	if marked {
		document = cutShort(document, whyMarked)
	}
	return document, nil
}

func findResults(path string) (string, error) {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		folder := path
		path = filepath.Join(folder, resultsFile)
		if info, err = os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("%s has no %s; name a folder that --out has written", folder, resultsFile)
		}
	}
	if err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	return path, err
}

// splitByPart gives each part its results. Those that no part accounts for, as in a
// document that another tool wrote, get a part of their own.
func splitByPart(document spec.Results, file string) (parts []partResults) {
	rest := document.Results
	for _, part := range document.Parts {
		n := min(part.Results, len(rest))
		if n < part.Results {
			part.CutShort = cmp.Or(part.CutShort, fmt.Sprintf("it gave %s, of which the file has %d", plural(part.Results, "result"), n))
			part.Results = n
		}
		parts, rest = append(parts, partResults{part, rest[:n], file}), rest[n:]
	}
	if len(rest) > 0 {
		parts = append(parts, partResults{spec.Part{Command: "run", Shards: 1, Results: len(rest)}, rest, file})
	}
	return parts
}

func (s *Saved) addRun(shards []partResults) error {
	slices.SortStableFunc(shards, func(a, b partResults) int { return cmp.Compare(a.Shard, b.Shard) })
	if err := checkShardsAgree(shards); err != nil {
		return err
	}
	for _, shard := range shards {
		for _, r := range shard.results {
			if earlier, twice := s.folders[nameOf(r)]; twice {
				return fmt.Errorf("%.200s for %.200s has two results, in %s and in %s; a case may have only one",
					r.Scenario, r.Subject, earlier, filepath.Dir(shard.file))
			}
			s.folders[nameOf(r)] = filepath.Dir(shard.file)
		}
	}
	if len(shards) == shards[0].Shards && !slices.ContainsFunc(shards, func(s partResults) bool { return s.CutShort != "" }) {
		shards = []partResults{joinShards(shards)}
	}
	for _, shard := range shards {
		s.Parts, s.Results.Results = append(s.Parts, shard.Part), append(s.Results.Results, shard.results...)
	}
	return nil
}

// checkShardsAgree checks the shards of one plan, which are in order.
func checkShardsAgree(shards []partResults) error {
	type versioned struct{ version, file string }
	seen := map[string]versioned{}
	for i, s := range shards {
		switch before := shards[max(i-1, 0)]; {
		case s.Shards != before.Shards:
			return fmt.Errorf("the shards do not fit together: %s has shard %d/%d of a run, and %s has shard %d/%d",
				before.file, before.Shard, before.Shards, s.file, s.Shard, s.Shards)
		case i > 0 && s.Shards == 1:
			return fmt.Errorf("the same run is given twice, in %s and in %s", before.file, s.file)
		case i > 0 && s.Shard == before.Shard:
			return fmt.Errorf("shard %d/%d is given twice, in %s and in %s", s.Shard, s.Shards, before.file, s.file)
		}
		for _, r := range s.results {
			if first, ok := seen[r.Subject]; !ok && r.Version != "" {
				seen[r.Subject] = versioned{r.Version, s.file}
			} else if r.Version != "" && r.Version != first.version {
				return fmt.Errorf("the shards do not fit together: %.200s is %.200q in %s, and %.200q in %s", r.Subject, first.version, first.file, r.Version, s.file)
			}
		}
	}
	return nil
}

// joinShards undoes the round-robin assignment of cases to shards.
func joinShards(shards []partResults) partResults {
	whole := partResults{Part: shards[0].Part}
	whole.Shard, whole.Shards, whole.Campaign = 0, 1, nil
	for _, s := range shards {
		if c := s.Campaign; c != nil {
			sum := *cmp.Or(whole.Campaign, &spec.Campaign{})
			whole.Campaign = &spec.Campaign{
				Subject: c.Subject, Scenarios: sum.Scenarios + c.Scenarios, Conclusive: sum.Conclusive + c.Conclusive,
				CrashStates: sum.CrashStates + c.CrashStates, Failures: sum.Failures + c.Failures,
			}
		}
	}
	left := slices.Clone(shards)
	for round := 0; len(left) > 0; round++ {
		left = slices.DeleteFunc(left, func(s partResults) bool { return len(s.results) <= round })
		for _, s := range left {
			whole.results = append(whole.results, s.results[round])
		}
	}
	whole.Results = len(whole.results)
	return whole
}

// addFigures keeps apart what must not be compared: figures of one benchmark are
// comparable only because one run interleaved them.
func (s *Saved) addFigures(document spec.Results) error {
	if len(document.Figures) == 0 {
		return nil
	}
	if len(s.Figures) > 0 && *cmp.Or(s.Machine, &spec.Machine{}) != *cmp.Or(document.Machine, &spec.Machine{}) {
		return errors.New("its benchmarks ran on another machine than those before it, so they need a report of their own")
	}
	measured := map[string]bool{}
	for _, f := range s.Figures {
		measured[f.Benchmark] = true
	}
	for _, f := range document.Figures {
		if measured[f.Benchmark] {
			return fmt.Errorf("an earlier folder has the benchmark %.200s too, and figures compare only within one run", f.Benchmark)
		}
	}
	s.Figures, s.Ratios, s.Machine = append(s.Figures, document.Figures...), append(s.Ratios, document.Ratios...), document.Machine
	return nil
}
