package taildir_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/taildir"
)

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// A file is followed when it is rotated out of the glob.
func Example() {
	dir, err := os.MkdirTemp("", "taildir")
	check(err)
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "app.log")

	source, err := taildir.New(afero.NewOsFs(), taildir.Options{Groups: []taildir.Group{{Glob: path}}})
	check(err)
	defer source.Close()
	poll := func() {
		for more := true; more; {
			var batch feed.Batch
			batch, more, err = source.Next()
			// A shipper stores batch.Runs and batch.Marks here, in one atomic step.
			for _, run := range batch.Runs {
				for _, record := range run.Records {
					fmt.Println(string(record.Body))
				}
			}
			check(err)
			check(source.Commit())
		}
	}

	writer, err := os.Create(path)
	check(err)
	defer writer.Close()
	fmt.Fprint(writer, "first\nsec")
	poll()

	check(os.Rename(path, path+".1"))
	fmt.Fprint(writer, "ond\n")
	check(os.WriteFile(path, []byte("third\n"), 0o600))
	poll()
	// Output:
	// first
	// second
	// third
}
