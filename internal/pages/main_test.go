package main

import (
	"io/fs"
	"os"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var repository = os.DirFS("../..")

// pagesOf leaves out what builds and runs put into a checkout.
func pagesOf(t *testing.T, root fs.FS) []string {
	t.Helper()
	var pages []string
	require.NoError(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (slices.Contains([]string{".git", ".cache", "dist", "out"}, name) || holdsResults(root, name)):
			return fs.SkipDir
		case isPage(name):
			pages = append(pages, name)
		}
		return nil
	}))
	require.NotEmpty(t, pages)
	return pages
}

func holdsResults(root fs.FS, dir string) bool {
	_, err := fs.Stat(root, dir+"/results.json")
	return err == nil
}

func deadLinks(t *testing.T, root fs.FS) []string {
	t.Helper()
	var dead []string
	for _, page := range pagesOf(t, root) {
		found, err := links(root, page)
		require.NoError(t, err)
		for _, l := range found {
			if err := follow(root, l); err != nil {
				dead = append(dead, page+": "+err.Error())
			}
		}
	}
	return dead
}

func TestNoLinkIsDead(t *testing.T) {
	for _, dead := range deadLinks(t, repository) {
		t.Error(dead)
	}
}

func TestAnArchiveHasEveryPageAndNoDeadLink(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, copyLinked(dir, repository, firstPages))
	assert.Empty(t, deadLinks(t, os.DirFS(dir)))
	assert.Equal(t, pagesOf(t, repository), pagesOf(t, os.DirFS(dir)), "a link must lead to every page")
}

func TestDeadLinksAreFound(t *testing.T) {
	root := fstest.MapFS{
		"docs/a.md": {Data: []byte("# It's `here`\n## Twice\n## Twice\n```\n# Comment\n[code](none)\n```\n" +
			"[1](#its-here) [2](a.md#twice-1) [`3`](../b) [4](https://example.test/c#d) `f[5](x)`\n" +
			"[6](#comment) ![7](gone.png)\n")},
		"b/file": {},
	}
	assert.Equal(t, []string{
		"docs/a.md: docs/a.md has no heading #comment",
		"docs/a.md: open docs/gone.png: file does not exist",
	}, deadLinks(t, root))
	require.ErrorContains(t, copyLinked(t.TempDir(), root, []string{"docs"}), "gone.png")

	_, err := links(fstest.MapFS{"a.md": {Data: []byte("[1](/a.md)")}}, "a.md")
	require.ErrorContains(t, err, "not relative")
}
