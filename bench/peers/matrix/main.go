// Command matrix prints results.json files as Markdown tables. With -publish, it puts
// them among the cells of bench/peers/published.csv, and writes the tables of the
// comparison's pages from all of those. Each file is one run of its cases, and a case is
// published only with three.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

// A page holds each part between a line that names it and this one.
const endMark = "<!-- end -->\n"

func beginMark(part string) string { return "<!-- " + part + ": written by bench/peers/matrix -->\n" }

// leastRuns shows most of the cases that depend on a race.
const leastRuns = 3

// The published cells, the page of the shippers' losses, and that of each kind's cells, within the repository.
const (
	publishedCells = "bench/peers/published.csv"
	lossPage       = "bench/peers/README.md"
)

var pages = map[string]string{shippers: "bench/peers/results.md", logs: "bench/peers/drivers/README.md"}

func main() {
	repository := flag.String("publish", "", "the `directory` of the repository whose tables to rewrite")
	commit := flag.String("commit", "", "the commit of shipwreck that gave the results")
	flag.Parse()
	var err error
	if *repository == "" {
		err = show(flag.Args(), *commit)
	} else {
		err = publish(*repository, flag.Args(), *commit)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "matrix:", err)
		os.Exit(2)
	}
}

func show(files []string, commit string) error {
	if len(files) == 0 {
		return errors.New("usage: matrix [-publish REPOSITORY] [-commit COMMIT] RESULTS.JSON [MORE]")
	}
	c := cells{}
	if err := c.addFiles(files, commit); err != nil {
		return err
	}
	_, err := fmt.Print(strings.TrimSpace(tables(c, shippers)+"\n"+tables(c, logs)) + "\n")
	return err
}

func publish(repository string, files []string, commit string) error {
	if len(files) > 0 && commit == "" {
		return errors.New("-publish needs the -commit that gave the results")
	}
	texts, err := published(repository, files, commit)
	if err != nil {
		return err
	}
	for name, text := range texts {
		if err := os.WriteFile(filepath.Join(repository, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// published returns, by name, what the repository's files hold once they have the results.
func published(repository string, files []string, commit string) (map[string]string, error) {
	stored, err := os.ReadFile(filepath.Join(repository, publishedCells))
	if err != nil {
		return nil, err
	}
	c, err := readCells(bytes.NewReader(stored))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", publishedCells, err)
	}
	fresh := cells{}
	if err := fresh.addFiles(files, commit); err != nil {
		return nil, err
	}
	maps.Copy(c, fresh)
	for _, k := range c.sortedKeys() {
		if runs := len(c[k].outcomes); runs < leastRuns {
			return nil, fmt.Errorf("%s has %d of the %d runs that %s needs to be published", k.subject, runs, leastRuns, k.scenario)
		}
	}
	if err := c.addReproductions(os.DirFS(filepath.Join(repository, filepath.Dir(pages[shippers]), reproductionsDir))); err != nil {
		return nil, fmt.Errorf("reading %s in %s: %w", reproductionsList, reproductionsDir, err)
	}
	var all strings.Builder
	if err := c.write(&all); err != nil {
		return nil, err
	}
	texts := map[string]string{publishedCells: all.String()}
	for _, part := range []struct{ page, name, text string }{
		{lossPage, "losses", lossTable(c, subjects.All())},
		{pages[shippers], "cells", tables(c, shippers)},
		{pages[logs], "cells", tables(c, logs)},
	} {
		text, err := os.ReadFile(filepath.Join(repository, part.page))
		if err != nil {
			return nil, err
		}
		before, rest, _ := strings.Cut(string(text), beginMark(part.name))
		_, after, found := strings.Cut(rest, endMark)
		if !found {
			return nil, fmt.Errorf("%s needs the line %q, and later %q", part.page, beginMark(part.name), endMark)
		}
		texts[part.page] = before + beginMark(part.name) + part.text + endMark + after
	}
	return texts, nil
}

func (c cells) addFiles(files []string, commit string) error {
	for i, file := range files {
		if slices.Contains(files[:i], file) {
			return fmt.Errorf("%s is given twice, and is only one run", file)
		}
		saved, err := reports.Load(file)
		if err != nil {
			return fmt.Errorf("reading %s: %w", file, err)
		}
		c.add(saved.Results.Results, commit)
	}
	return nil
}
