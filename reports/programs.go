package reports

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// programFiles has what the results so far say of each file of each subject.
type programFiles map[programFile]fileDigests

type programFile struct{ subject, name string }

// A fileDigests has the digests of all of a program's files that have one name.
type fileDigests struct {
	digests []string
	results string
}

// add refuses results of another build or configuration. A file that only some of them have
// decides nothing, since a short-lived process is seen only now and then.
func (seen programFiles) add(programs map[string][]spec.FileDigest, results string) error {
	lacks := func(some, others []string) bool {
		return slices.ContainsFunc(others, func(digest string) bool { _, found := slices.BinarySearch(some, digest); return !found })
	}
	for _, subject := range slices.Sorted(maps.Keys(programs)) {
		for _, files := range groupBy(programs[subject], func(f spec.FileDigest) string { return f.Name }) {
			file, now := programFile{subject, files[0].Name}, fileDigests{results: results}
			for _, f := range files {
				now.digests = append(now.digests, f.Digest)
			}
			slices.Sort(now.digests)
			switch before := seen[file]; {
			case !lacks(before.digests, now.digests):
			case lacks(now.digests, before.digests):
				return fmt.Errorf("the results are of different programs: for %.200s, %.200q is not the same in %s as in %s; run every shard again, with one build and one configuration",
					subject, file.name, before.results, results)
			default:
				seen[file] = now
			}
		}
	}
	return nil
}

func (seen programFiles) merged() map[string][]spec.FileDigest {
	programs := map[string][]spec.FileDigest{}
	for _, file := range slices.SortedFunc(maps.Keys(seen), func(a, b programFile) int { return cmp.Compare(a.name, b.name) }) {
		for _, digest := range seen[file].digests {
			programs[file.subject] = append(programs[file.subject], spec.FileDigest{Name: file.name, Digest: digest})
		}
	}
	return programs
}
