package flow_test

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/flow"
)

func Example() {
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	fs := afero.NewMemMapFs()
	options := flow.Options{Dir: "/flow", Queues: []string{"index", "archive"}}
	repository, err := flow.Open(fs, options)
	must(err)

	session := repository.Begin()
	file := session.Create()
	must(session.Update(file, "filename", "greeting.txt"))
	must(session.Write(file, strings.NewReader("hello")))
	must(session.Transfer(file, "index", "archive"))
	must(session.Commit())
	must(repository.Close())

	repository, err = flow.Open(fs, options)
	must(err)
	defer repository.Close()
	session = repository.Begin()
	file, err = session.Get("archive")
	must(err)
	content, err := session.Read(file)
	must(err)
	defer content.Close()
	text, err := io.ReadAll(content)
	must(err)
	must(session.Remove(file))
	must(session.Commit())

	fmt.Printf("%s: %s\n", file.Attributes["filename"], text)
	for _, backlog := range repository.Backlogs() {
		fmt.Println(backlog.Queue, backlog.Files)
	}
	// Output:
	// greeting.txt: hello
	// archive 0
	// index 1
}
