// Command matrix prints results.json files as Markdown tables. With -publish, it puts
// them among the cells of bench/peers/published.csv, and writes the tables of
// bench/peers/README.md and bench/peers/drivers/README.md from all of those. Of two
// results for one case, the later counts.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/shipwreck/shipwreck/reports"
)

// A page holds the tables between these two lines.
const (
	beginMark = "<!-- begin: written by bench/peers/matrix -->\n"
	endMark   = "<!-- end -->\n"
)

// The published cells, and the page for each kind of subject, within the repository.
const publishedCells = "bench/peers/published.csv"

var pages = map[string]string{shippers: "bench/peers/README.md", logs: "bench/peers/drivers/README.md"}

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
	var all strings.Builder
	if err := errors.Join(c.addFiles(files, commit), c.write(&all)); err != nil {
		return nil, err
	}
	texts := map[string]string{publishedCells: all.String()}
	for kind, page := range pages {
		text, err := os.ReadFile(filepath.Join(repository, page))
		if err != nil {
			return nil, err
		}
		before, rest, _ := strings.Cut(string(text), beginMark)
		_, after, found := strings.Cut(rest, endMark)
		if !found {
			return nil, fmt.Errorf("%s needs the line %q, and later %q", page, beginMark, endMark)
		}
		texts[page] = before + beginMark + tables(c, kind) + endMark + after
	}
	return texts, nil
}

func (c cells) addFiles(files []string, commit string) error {
	for _, file := range files {
		saved, err := reports.Load(file)
		if err != nil {
			return fmt.Errorf("reading %s: %w", file, err)
		}
		c.add(saved.Results.Results, commit)
	}
	return nil
}
