// Command pages copies the docs into a release's archive, for `make dist`. With them goes
// every page and file that they link to, so that no link in the archive is dead. Run it
// from the root of the repository:
//
//	pages DIRECTORY
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

var firstPages = []string{"README.md", "CHANGELOG.md", "docs"}

func main() {
	err := errors.New("usage: pages DIRECTORY")
	if len(os.Args) == 2 {
		err = copyLinked(os.Args[1], os.DirFS("."), firstPages)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "pages:", err)
		os.Exit(1)
	}
}

// copyLinked copies the named files and directories, and all that can be reached from them.
func copyLinked(dir string, root fs.FS, names []string) error {
	copied := map[string]bool{}
	var visit fs.WalkDirFunc
	visit = func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || copied[name] {
			return err
		}
		copied[name] = true
		if err := copyFile(filepath.Join(dir, name), root, name); err != nil || !isPage(name) {
			return err
		}
		found, err := links(root, name)
		for _, l := range found {
			err = errors.Join(err, follow(root, l), fs.WalkDir(root, l.path, visit))
		}
		return err
	}
	for _, name := range names {
		if err := fs.WalkDir(root, name, visit); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(to string, root fs.FS, name string) error {
	data, err := fs.ReadFile(root, name)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o644)
}
