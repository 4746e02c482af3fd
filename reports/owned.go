package reports

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// The list of what shipwreck has written in a folder has a line for each file or tree, with the
// SHA-256 of its content and its name in Go's quotes. A line is added before its file is,
// so a run that is killed leaves none unlisted. The name has no leading dot, since pipelines
// leave hidden files out of their artifacts.
const (
	listFile = "shipwreck.sum"
	listHead = "format 1 # The files that shipwreck wrote here. It replaces no others.\n"
)

// An ownedFolder is a folder that one command holds for writing. It replaces and moves
// only files that are on its list, with the content that the list has for them.
type ownedFolder struct {
	folder
	// list is locked. The kernel lets go of it however the command ends.
	list *os.File
	// digests has more than one for a name only if a write was cut short.
	digests map[string][]string
}

var errBusy = errors.New("another shipwreck is writing there; give each run a folder of its own")

func ownFolder(dir string) (*ownedFolder, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	f, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	o := &ownedFolder{folder: f, digests: map[string][]string{}}
	if err = o.lock(); err == nil {
		err = o.readList()
	}
	if err != nil {
		o.list.Close() // It may never have been opened.
		return nil, errors.Join(err, f.Close())
	}
	if err := o.adopt(); err != nil {
		return nil, errors.Join(err, o.Close())
	}
	return o, nil
}

func (o *ownedFolder) lock() (err error) {
	if info, err := o.Lstat(listFile); err == nil && !info.Mode().IsRegular() {
		return o.notOurs(listFile)
	}
	if o.list, err = o.OpenFile(listFile, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666); err != nil {
		return fmt.Errorf("taking %s: %w", o.Name(), err)
	}
	// On a filesystem without locks, a second writer shows as a file that is not on the list.
	if errors.Is(syscall.Flock(int(o.list.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) || !o.isHeld() {
		return fmt.Errorf("%s: %w", o.Name(), errBusy)
	}
	return nil
}

// isHeld is false once the locked list has been replaced, or the folder emptied.
func (o *ownedFolder) isHeld() bool {
	locked, _ := o.list.Stat() // What is not there is the same as nothing else.
	named, _ := o.Lstat(listFile)
	return os.SameFile(locked, named)
}

func (o *ownedFolder) readList() error {
	data, err := io.ReadAll(io.LimitReader(o.list, 8*maxResultsBytes))
	if err != nil {
		return fmt.Errorf("reading the list of files in %s: %w", o.Name(), err)
	}
	if len(data) == 0 {
		_, err = o.list.WriteString(listHead)
		return err
	}
	if !bytes.HasPrefix(data, []byte(strings.TrimSpace(listHead))) {
		return o.notOurs(listFile)
	}
	for line := range strings.Lines(string(data)) {
		// A line that a power loss tore names no file.
		if words, _, _ := splitLine(strings.TrimSpace(line)); len(words) == 2 && len(words[0]) == 2*sha256.Size {
			o.digests[words[1]] = append(o.digests[words[1]], words[0])
		}
	}
	if !bytes.HasSuffix(data, []byte("\n")) {
		_, err = o.list.WriteString("\n")
	}
	return err
}

func listLine(name, digest string) string { return fmt.Sprintf("%s %q\n", digest, name) }

func (o *ownedFolder) addToList(name, digest string) error {
	if _, err := o.list.WriteString(listLine(name, digest)); err != nil {
		return fmt.Errorf("listing %s: %w", name, err)
	}
	o.digests[name] = append(o.digests[name], digest)
	return nil
}

func digestOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// owns returns the digest of a file or a tree that is as shipwreck wrote it.
func (o *ownedFolder) owns(name string) (digest string, ours bool) {
	info, err := o.Lstat(name)
	switch {
	case err != nil || len(o.digests[name]) == 0:
	case info.IsDir():
		digest, err = o.treeDigest(name)
	case info.Mode().IsRegular():
		var data []byte
		data, err = o.read(name, 8*maxResultsBytes)
		digest = digestOf(data)
	}
	return digest, err == nil && slices.Contains(o.digests[name], digest)
}

func (o *ownedFolder) notOurs(name string) error {
	return fmt.Errorf("%s is in the way, and shipwreck did not write it or it has been changed since; move it, or choose another folder",
		filepath.Join(o.Name(), name))
}

// checkDir names a file or a link that stands where a directory or one of its parents belongs.
func (o *ownedFolder) checkDir(dir string) error {
	for ; dir != "."; dir = path.Dir(dir) {
		if info, err := o.Lstat(dir); err == nil && !info.IsDir() {
			return o.notOurs(dir)
		}
	}
	return nil
}

// checkFree returns an error unless a file can be put at name with no loss to anybody.
func (o *ownedFolder) checkFree(name string) error {
	if err := o.checkDir(path.Dir(name)); err != nil {
		return err
	}
	if _, ours := o.owns(name); !ours && o.has(name) {
		return o.notOurs(name)
	}
	return nil
}

func (o *ownedFolder) write(name string, data []byte, how durability) error {
	if !o.isHeld() {
		return fmt.Errorf("saving %s: %s was emptied or taken over during the run", name, o.Name())
	}
	if err := o.checkFree(name); err != nil {
		return err
	}
	digest := digestOf(data)
	err := o.addToList(name, digest)
	if err == nil && how == synced {
		err = o.list.Sync()
	}
	if err == nil {
		err = o.replace(name, data, how)
	}
	if err == nil {
		o.digests[name] = []string{digest}
	}
	return err
}

// setAside moves shipwreck's own files among the names, and below them, to "earlier".
// If any cannot go there, none does.
func (o *ownedFolder) setAside(names ...string) error {
	moving := map[string]string{}
	for name := range o.digests {
		if top, _, _ := strings.Cut(name, "/"); !slices.Contains(names, top) || !fs.ValidPath(name) || o.checkDir(path.Dir(name)) != nil {
			continue
		}
		if digest, ours := o.owns(name); ours {
			moving[name] = digest
		}
	}
	sorted := slices.Sorted(maps.Keys(moving))
	for _, name := range sorted {
		if err := o.checkFree(path.Join(earlierDir, name)); err != nil {
			return fmt.Errorf("moving an earlier run's files aside: %w", err)
		}
	}
	for _, name := range sorted {
		if err := o.move(name, path.Join(earlierDir, name), moving[name]); err != nil {
			return fmt.Errorf("moving an earlier run's %s aside: %w", name, err)
		}
	}
	return nil
}

func (o *ownedFolder) move(from, to, digest string) error {
	if err := errors.Join(o.addToList(to, digest), o.MkdirAll(path.Dir(to), 0o755)); err != nil {
		return err
	}
	// A rename replaces no tree. The caller has seen that this one is shipwreck's own.
	if info, err := o.Lstat(from); err == nil && info.IsDir() {
		if err := o.RemoveAll(to); err != nil {
			return err
		}
	}
	if err := o.Rename(from, to); err != nil {
		return err
	}
	o.digests[to] = []string{digest}
	delete(o.digests, from)
	for dir := path.Dir(from); dir != "."; dir = path.Dir(dir) {
		_ = o.Remove(dir) // It goes only if it is empty.
	}
	return nil
}

// Close leaves the list sorted and with no stale line, or none if it has no file.
func (o *ownedFolder) Close() (err error) {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(o.digests)) {
		if o.has(name) {
			for _, digest := range o.digests[name] {
				lines = append(lines, listLine(name, digest))
			}
		}
	}
	switch {
	case !o.isHeld():
	case len(lines) == 0:
		err = o.Remove(listFile)
	default:
		err = o.replace(listFile, []byte(listHead+strings.Join(lines, "")), synced)
	}
	return errors.Join(err, o.list.Close(), o.folder.Close())
}
