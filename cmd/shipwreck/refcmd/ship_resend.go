package refcmd

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/reference/feed"
)

// A resender is a source of the records that a shipper has set aside. Each file is one
// record, whose bytes are not interpreted. A mark names a file that is stored and not yet removed.
type resender struct {
	dir                 string
	records, batchBytes int
	// linesOnly is true if the receiver would count a record with an LF as two.
	linesOnly bool

	queue, pending []string
	stored         map[string]bool
}

func (f *shipFlags) addResend(s *preparedShipper) error {
	if f.resend == "" {
		return nil
	}
	if within(f.state, f.resend) {
		return errors.New("--resend needs a --state of its own, or the shipper would feed on what it sets aside")
	}
	if _, err := os.ReadDir(f.resend); err != nil {
		return fmt.Errorf("--resend: %w", err)
	}
	s.options.Sources = append(s.options.Sources, &resender{
		dir: realPath(f.resend), records: f.batch, batchBytes: f.batchBytes, linesOnly: f.scheme() == "http" || f.scheme() == "https",
	})
	return nil
}

func (r *resender) Name() string { return "resend:" + r.dir }
func (r *resender) Close() error { return nil }

func (r *resender) Resume(marks map[string][]byte) error {
	r.queue, r.pending, r.stored = nil, nil, map[string]bool{}
	for name := range marks {
		r.stored[name] = true
	}
	return nil
}

func (r *resender) Commit() error {
	for _, name := range r.pending {
		r.stored[name] = true
	}
	r.pending = nil
	return nil
}

func (r *resender) Next() (batch feed.Batch, more bool, err error) {
	if batch.Marks, err = r.removeStored(); len(r.queue) == 0 {
		entries, listErr := os.ReadDir(r.dir)
		err = errors.Join(err, listErr)
		for _, entry := range entries {
			if name := entry.Name(); strings.HasSuffix(name, ".record") && !r.stored[name] && !slices.Contains(r.pending, name) {
				r.queue = append(r.queue, name)
			}
		}
	}
	for size := 0; len(r.queue) > 0 && len(batch.Runs) < r.records && size < r.batchBytes; r.queue = r.queue[1:] {
		name := r.queue[0]
		run, readErr := r.read(name)
		if readErr != nil {
			err = errors.Join(err, fmt.Errorf("resend %s: %w", name, readErr))
			continue
		}
		batch.Runs, batch.Marks = append(batch.Runs, run), append(batch.Marks, feed.Mark{Key: name, Value: []byte{1}})
		r.pending, size = append(r.pending, name), size+len(run.Records[0].Body)
	}
	return batch, len(batch.Runs) > 0, err
}

func (r *resender) headersPath(name string) string { return filepath.Join(r.dir, "."+name+".headers") }

func (r *resender) read(name string) (run feed.Run, err error) {
	body, err := os.ReadFile(filepath.Join(r.dir, name))
	if err != nil {
		return run, err
	}
	if body = bytes.TrimSuffix(body, []byte{'\n'}); r.linesOnly && bytes.ContainsRune(body, '\n') {
		return run, errors.New("a record of several lines needs http+json:// or https+json://")
	}
	var headers map[string]string
	text, err := os.ReadFile(r.headersPath(name))
	if err == nil {
		err = json.Unmarshal(text, &headers)
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return run, fmt.Errorf("read its headers: %w", err)
	}
	for _, key := range slices.Sorted(maps.Keys(headers)) {
		run.Headers = append(run.Headers, feed.Header{Name: key, Value: headers[key]})
	}
	run.Records = []feed.Record{{Body: body}}
	return run, nil
}

// removeStored returns the marks to forget, which are those of files that are durably gone.
func (r *resender) removeStored() (gone []feed.Mark, err error) {
	for _, name := range slices.Sorted(maps.Keys(r.stored)) {
		if removeErr := errors.Join(removeIfThere(filepath.Join(r.dir, name)), removeIfThere(r.headersPath(name))); removeErr != nil {
			err = fmt.Errorf("remove a record that is being resent: %w", removeErr)
		} else {
			gone = append(gone, feed.Mark{Key: name})
		}
	}
	if len(gone) == 0 {
		return nil, err
	}
	dir, syncErr := os.Open(r.dir)
	if syncErr == nil {
		syncErr = errors.Join(dir.Sync(), dir.Close())
	}
	if syncErr != nil {
		return nil, fmt.Errorf("remove the records that are being resent: %w", syncErr)
	}
	for _, mark := range gone {
		delete(r.stored, mark.Key)
	}
	return gone, err
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}
