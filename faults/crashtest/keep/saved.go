package keep

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/image"
)

// A saved check is an image with the old file below "old", and each of its replacements below
// "new-1", "new-2" and so on. The first name also says whether it was rewritten. Digests would be
// smaller, but mean nothing to another process.
const (
	oldDir, rewrittenDir = "old", "old-rewritten"
	newDir               = "new-%d"
)

// Save stores in dir as much of the check as [Load] needs to refuse one disk in the same words.
func (c *Check) Save(dir string, failing *faults.Disk) error {
	old, _ := c.firstLost(failing)
	if old == nil {
		return errors.New("saving the default check: it passes that state")
	}
	t := tree{}
	add := func(top string, f file) {
		name := "/" + top + f.path
		for t[name] = f.Inode; name != "/"; {
			name = path.Dir(name)
			t[name] = faults.Inode{Mode: fs.ModeDir | 0o755}
		}
	}
	if old.rewritten {
		add(rewrittenDir, old.file)
	} else {
		add(oldDir, old.file)
	}
	for i, r := range old.replacements {
		for _, f := range r.files {
			add(fmt.Sprintf(newDir, i+1), f)
		}
	}
	var last uint64
	for name, n := range t.inOrder {
		last++
		n.Identity, n.Number = last, last
		t[name] = n
	}
	disk, err := faults.Build(t.inOrder, faults.Options{})
	if err != nil {
		return fmt.Errorf("saving the default check: %w", err)
	}
	return image.Save(dir, disk, "/")
}

// Load returns a check of the one old file that [Check.Save] stored.
func Load(dir string) (*Check, error) {
	disk, err := image.Load(dir, faults.Options{})
	if err != nil {
		return nil, err
	}
	old, lastTop := &oldFile{}, ""
	for name, n := range disk.Crash().Files() {
		top, rest, _ := strings.Cut(name[1:], "/")
		switch f := (file{"/" + rest, n}); {
		case n.Mode.IsDir():
		case top == oldDir || top == rewrittenDir:
			old.file, old.rewritten = f, top == rewrittenDir
		case top != lastTop:
			old.replacements, lastTop = append(old.replacements, &replacement{[]file{f}}), top
		default:
			r := old.replacements[len(old.replacements)-1]
			r.files = append(r.files, f)
		}
	}
	if old.Data.Size() == 0 {
		return nil, fmt.Errorf("%s holds no old data to look for", dir)
	}
	return &Check{owed: []*oldFile{old}, old: 1, replaced: 1}, nil
}
