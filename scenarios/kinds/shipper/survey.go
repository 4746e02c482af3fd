package script

import (
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// survey learns what a power loss left, and tells the history.
func (r *run) survey() error {
	if r.script.IsStore() {
		return nil
	}
	if !r.script.Setup.Spool {
		if err := r.relist(); err != nil {
			return fmt.Errorf("listing the files after a power loss: %w", err)
		}
	}
	for _, f := range r.files {
		name := r.locate(f)
		if f.place == history.Gone {
			continue
		}
		data := f.plain
		if !f.compressed && f.place != history.Spool {
			var err error
			if data, err = r.readFile(name); err != nil {
				return fmt.Errorf("reading a file after a power loss: %w", err)
			}
			if r.careful && f.reserved {
				// The writer goes on filling it in, as only a decoder could read text after NULs.
				data = data[:f.size]
			} else {
				f.size, f.reserved = int64(len(data)), false
			}
		}
		r.Recorder.Record(history.Event{Kind: history.Found, File: f.id, Name: name, Place: f.place, Data: data, Text: r.logOf(f)})
	}
	return r.reviveWriters()
}

func (r *run) relist() error {
	known := make(map[uint64]*file, len(r.files))
	for _, f := range r.files {
		known[f.identity], f.names = f, nil
	}
	clear(r.names)
	return afero.Walk(r.world.Files(), r.world.Logs(), func(full string, info fs.FileInfo, err error) error {
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		identity, err := r.machine.Disk().Identity(r.onDisk(full))
		if f := known[identity]; f != nil && err == nil {
			name := strings.TrimPrefix(full, r.world.Logs()+"/")
			f.names, r.names[name] = append(f.names, name), f
		}
		return err
	})
}
