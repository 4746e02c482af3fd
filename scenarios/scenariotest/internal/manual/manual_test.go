// Package manual_test keeps the Go examples of the docs working.
package manual_test

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// TestMain keeps the tailer to the few scenarios whose names begin with "cl", since the whole
// catalogue takes minutes. Any -skip of the caller's takes its place.
func TestMain(m *testing.M) {
	if err := flag.Set("test.skip", "TestTailer/./^([^c]|c[^l])"); err != nil {
		panic(err)
	}
	m.Run()
}

func words(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	return strings.Join(strings.Fields(string(text)), " ")
}

func TestEveryGoExampleOfTheDocsIsHere(t *testing.T) {
	const root = "../../../.."
	var pages []string
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".cache" {
			return fs.SkipDir
		}
		if filepath.Ext(path) == ".md" {
			pages = append(pages, path)
		}
		return err
	}))
	files, err := filepath.Glob("*_test.go")
	require.NoError(t, err)
	programs, err := filepath.Glob("*/*.go")
	require.NoError(t, err)
	held, found := "", 0
	for _, file := range append(files, programs...) {
		held += words(t, file)
	}
	for _, page := range pages {
		for _, block := range regexp.MustCompile("```go (.*?) ```").FindAllStringSubmatch(words(t, page), -1) {
			found++
			if !strings.Contains(held, block[1]) {
				t.Errorf("this package lacks this example of %s: %s", strings.TrimPrefix(page, root+"/"), block[1])
			}
		}
	}
	require.Positive(t, found)
}
