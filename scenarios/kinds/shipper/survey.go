package shipper

import (
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// AfterPowerLoss learns what a power loss left, and tells the history.
func (w *workload) AfterPowerLoss() error {
	if !w.Script.Setup.Spool {
		if err := w.relist(); err != nil {
			return fmt.Errorf("listing the files after a power loss: %w", err)
		}
	}
	for _, f := range w.files {
		name := w.locate(f)
		if f.place == history.Gone {
			continue
		}
		data := f.plain
		if !f.compressed && f.place != history.Spool {
			var err error
			if data, err = w.readFile(name); err != nil {
				return fmt.Errorf("reading a file after a power loss: %w", err)
			}
			if w.syncsEachStep && f.reserved {
				// The writer goes on filling it in, as only a decoder could read text after NULs.
				data = data[:f.size]
			} else {
				f.size, f.reserved = int64(len(data)), false
			}
		}
		w.Recorder.Record(history.Event{Kind: history.Found, File: f.id, Name: name, Place: f.place, Data: data, Text: w.logOf(f)})
	}
	return w.reopenWriters()
}

func (w *workload) relist() error {
	known := make(map[uint64]*file, len(w.files))
	for _, f := range w.files {
		known[f.identity], f.names = f, nil
	}
	clear(w.names)
	return afero.Walk(w.World.Files(), w.World.Logs(), func(full string, info fs.FileInfo, err error) error {
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		identity, err := w.World.Machine.Disk().Identity(w.OnDisk(full))
		if f := known[identity]; f != nil && err == nil {
			name := strings.TrimPrefix(full, w.World.Logs()+"/")
			f.names, w.names[name] = append(f.names, name), f
		}
		return err
	})
}
