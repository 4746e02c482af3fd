package reports

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"unicode"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A folder holds results. No name leads out of it, not even by a symbolic link.
type folder struct{ *os.Root }

func openFolder(dir string) (folder, error) {
	root, err := os.OpenRoot(dir)
	return folder{root}, err
}

// maxFileBytes is that of a scenario file, the largest thing that a result names.
const maxFileBytes = 64 << 20

func (f folder) read(name string, most int64) ([]byte, error) {
	// Opening a FIFO would wait for ever.
	info, err := f.Stat(name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", name)
	case info.Size() > most:
		return nil, fmt.Errorf("%s is larger than %s bytes", name, grouped(int(most)))
	}
	file, err := f.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, most))
}

// readNamed reads a file that a result names, and gives nil if it names none.
func (f folder) readNamed(name string) ([]byte, error) {
	if name == "" {
		return nil, nil
	}
	return f.read(name, maxFileBytes)
}

// index reads the description of a result's evidence, which must be of that very run.
func (f folder) index(r spec.Result) (evidence spec.Evidence, data []byte, err error) {
	const most = 16 << 20
	if data, err = f.read(path.Join(r.EvidenceDir, spec.EvidenceFile), most); err != nil {
		return evidence, nil, err
	}
	if _, err = checkLimits(data); err == nil {
		err = json.Unmarshal(data, &evidence)
	}
	switch {
	// A later format may not fit the type, and is to be named all the same.
	case err != nil && evidence.Format <= spec.EvidenceFormat:
		err = fmt.Errorf("%s: %w", path.Join(r.EvidenceDir, spec.EvidenceFile), err)
	case evidence.Format != spec.EvidenceFormat:
		err = fmt.Errorf("%s has format %d, and not %d", r.EvidenceDir, evidence.Format, spec.EvidenceFormat)
	case evidence.HistorySHA256 != r.HistorySHA256 && !r.ControlFailed:
		err = fmt.Errorf("%s is of another run", r.EvidenceDir)
	}
	return evidence, data, err
}

// How sure a write is to outlast a power loss. Evidence comes in thousands of files.
type durability bool

const (
	cached durability = false
	synced durability = true
)

func (f folder) has(name string) bool {
	_, err := f.Lstat(name)
	return err == nil
}

// replace writes a file atomically, whatever is there, and keeps its permissions.
func (f folder) replace(name string, data []byte, how durability) error {
	draft := path.Join(path.Dir(name), "."+rand.Text()+".draft")
	err := func() error {
		if err := f.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		file, err := f.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		if old, err := f.Lstat(name); err == nil {
			_ = file.Chmod(old.Mode().Perm()) // Not every filesystem has permissions.
		}
		if _, err = file.Write(data); err == nil && how == synced {
			err = file.Sync()
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
		return f.Rename(draft, name)
	}()
	if err != nil {
		_ = f.Remove(draft)
		return fmt.Errorf("saving %s: %w", path.Join(f.Name(), name), err)
	}
	return nil
}

// localPath turns a name, which a user's file may give, into a path that stays below
// its directory and that any filesystem, archive or shell takes.
func localPath(name string) string {
	const longest, deepest = 100, 6
	parts := strings.SplitN(name, "/", deepest)
	for i, part := range parts {
		safe := strings.Map(func(r rune) rune {
			if !unicode.IsGraphic(r) || r == unicode.ReplacementChar || strings.ContainsRune(`/\":<>|*?`, r) {
				return '_'
			}
			return r
		}, part)
		if strings.Trim(safe, ".") == "" {
			safe = "_"
		}
		if len(safe) > longest {
			safe = fmt.Sprintf("%s-%.4x", strings.ToValidUTF8(safe[:longest], ""), sha256.Sum256([]byte(part)))
		}
		parts[i] = safe
	}
	return path.Join(parts...)
}
