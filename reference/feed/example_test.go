package feed_test

import (
	"fmt"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/spooldir"
)

// A source that resumes from a batch's marks goes on after that batch's records.
func Example() {
	check := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	fs := afero.NewMemMapFs()
	check(afero.WriteFile(fs, "/spool/file", []byte("one\ntwo\n"), 0o644))
	stored := map[string][]byte{}
	for range 2 {
		var source feed.Source
		source, err := spooldir.New(fs, spooldir.Options{Dir: "/spool", BatchRecords: 1})
		check(err)
		check(source.Resume(stored))
		batch, _, err := source.Next()
		check(err)
		fmt.Printf("%s\n", batch.Runs[0].Records[0].Body)
		for _, mark := range batch.Marks {
			stored[mark.Key] = append([]byte(nil), mark.Value...)
		}
		check(source.Close())
	}
	// Output:
	// one
	// two
}
