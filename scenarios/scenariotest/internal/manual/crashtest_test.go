package manual_test

// This file holds the Go examples of faults/crashtest/README.md, word for word.

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shipwreck/shipwreck/faults/crashtest"
)

// A wordSet is one file, with a line for each word.
type wordSet struct {
	*os.File
	words []string
}

func OpenSet(dir string) (*wordSet, error) {
	name := filepath.Join(dir, "words")
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	text, readErr := os.ReadFile(name)
	return &wordSet{file, strings.Fields(string(text))}, errors.Join(err, readErr)
}

func (s *wordSet) Add(word string) error {
	if _, err := fmt.Fprintln(s, word); err != nil {
		return err
	}
	return s.Sync()
}

func (s *wordSet) Has(word string) bool { return slices.Contains(s.words, word) }

func TestSet(t *testing.T) {
	crashtest.Run(t, addAll([]string{"ant", "bee", "cat"}))
}

func addAll(words []string) crashtest.Test {
	return crashtest.Test{
		Workload: func(dir string, ack func(string)) error {
			set, err := OpenSet(dir) // Your code, on package os.
			if err != nil {
				return err
			}
			defer set.Close()
			for _, word := range words {
				if err := set.Add(word); err != nil {
					return err
				}
				ack(word) // Add has promised that the word is durable.
			}
			return nil
		},
		Check: func(dir string, acked []string) error {
			set, err := OpenSet(dir)
			if err != nil {
				return err
			}
			defer set.Close()
			for _, word := range acked {
				if !set.Has(word) {
					return fmt.Errorf("%q is lost", word)
				}
			}
			return nil
		},
	}
}

func FuzzSet(f *testing.F) {
	f.Add("ant bee ant")
	f.Fuzz(func(t *testing.T, text string) {
		words := strings.Fields(text)
		crashtest.Run(t, addAll(words[:min(len(words), 30)]))
	})
}
