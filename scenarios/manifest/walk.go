package manifest

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// deepestFile ends a loop of links.
const deepestFile = 16

// WalkFiles visits one of a pipeline's files, or a directory and then all in it, by names relative
// to source. It follows links, since their targets would not be where the program sees the copy.
// It ends at the first error.
func WalkFiles(source string, visit func(name string, info fs.FileInfo) error) error {
	var walk func(name string, depth int) error
	walk = func(name string, depth int) error {
		full := filepath.Join(source, name)
		info, err := os.Stat(full)
		if err != nil {
			return err
		}
		if depth > deepestFile {
			return fmt.Errorf("%s lies more than %d directories deep", full, deepestFile)
		}
		if err := visit(name, info); err != nil || !info.IsDir() {
			return err
		}
		entries, err := os.ReadDir(full)
		for i := 0; i < len(entries) && err == nil; i++ {
			err = walk(filepath.Join(name, entries[i].Name()), depth+1)
		}
		return err
	}
	return walk(".", 0)
}
