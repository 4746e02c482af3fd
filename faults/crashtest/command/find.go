package command

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

// find looks for a program as a shell in the new directory would, except that a relative path
// which leads nowhere from there is tried from the caller's directory. It returns the file to
// run and the name to run it by, or nothing.
func find(name string, setUp *faults.Crash, caller string) (path, calledAs string) {
	candidates, searched := []string{name}, !strings.Contains(name, "/")
	if searched {
		candidates = nil
		for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
			candidates = append(candidates, filepath.Clean(dir)+"/"+name)
		}
	}
	// A search passes over what cannot be run. A file that is named outright gets its own error.
	fits := func(mode os.FileMode) bool { return !searched || !mode.IsDir() && mode&0o111 != 0 }
	for _, path := range candidates {
		calledAs := name
		if !filepath.IsAbs(path) {
			if file, found := setUp.File(search.WorkDir + "/" + path); found && fits(file.Mode) {
				return path, name
			}
			// A program may start itself again by that name, so it has to be good in the new directory.
			path = caller + "/" + strings.TrimPrefix(path, "./")
			calledAs = path
		}
		if info, err := os.Stat(path); err == nil && fits(info.Mode()) {
			return path, calledAs
		}
	}
	return "", ""
}
