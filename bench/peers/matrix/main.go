// Command matrix prints results.json files as the Markdown tables of
// docs/comparison.md and docs/testing-a-log.md. With -into, it replaces the tables of
// shippers in a page, or with -logs too those of logs.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A page holds the tables between these two lines.
const (
	beginMark = "<!-- begin: written by bench/peers/matrix -->\n"
	endMark   = "<!-- end -->\n"
)

func main() {
	page := flag.String("into", "", "the Markdown `file` whose tables to replace")
	onlyLogs := flag.Bool("logs", false, "take only the results of logs")
	flag.Parse()
	kinds := []string{shippers, logs}
	if *onlyLogs {
		kinds = []string{logs}
	} else if *page != "" {
		kinds = []string{shippers}
	}
	if err := run(*page, kinds, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "matrix:", err)
		os.Exit(2)
	}
}

func run(page string, kinds, files []string) error {
	if len(files) == 0 {
		return errors.New("usage: matrix [-logs] [-into PAGE] RESULTS.JSON [MORE]")
	}
	var results []spec.Result
	for _, file := range files {
		more, err := read(file)
		if err != nil {
			return fmt.Errorf("reading %s: %w", file, err)
		}
		results = append(results, more...)
	}
	markdown, err := tables(results, kinds)
	if err != nil {
		return err
	}
	if page == "" {
		_, err := fmt.Print(markdown)
		return err
	}
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(text), beginMark)
	_, after, found := strings.Cut(rest, endMark)
	if !found {
		return fmt.Errorf("%s needs the line %q, and later %q", page, beginMark, endMark)
	}
	return os.WriteFile(page, []byte(before+beginMark+markdown+endMark+after), 0o644)
}

func read(file string) ([]spec.Result, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var saved spec.Results
	if err := json.Unmarshal(text, &saved); err != nil {
		return nil, err
	}
	if saved.Format != spec.ResultsFormat {
		return nil, fmt.Errorf("it has format %d, and not %d", saved.Format, spec.ResultsFormat)
	}
	return saved.Results, nil
}
