package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// An outDir is the directory of --out. Without that flag it saves nothing.
type outDir struct {
	path    string
	archive *reports.Archive
	part    spec.Part
	// kept are the results so far, and checkpointed is when they were last written.
	kept         []spec.Result
	checkpointed time.Time
}

// withdrawOut comes before anything that could refuse a command or take time, or the
// gate would judge what an earlier run left in its directory.
func withdrawOut(cmd *cobra.Command, path string, inputs ...string) error {
	if path == "" {
		return nil
	}
	if err := reports.Withdraw(path, cmd.Name(), inputs...); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return nil
}

// openOut finds an unusable directory before the run, and not after it.
func openOut(path string, part spec.Part) (*outDir, error) {
	part.Shipwreck, part.Shards = buildVersion(), max(part.Shards, 1)
	o := &outDir{path: path, part: part, checkpointed: time.Now()}
	if path == "" {
		return o, nil
	}
	var err error
	if o.archive, err = reports.Create(path, part); err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	return o, nil
}

func (o *outDir) close() {
	if o.archive != nil {
		_ = o.archive.Close() // It writes nothing.
	}
}

// keep saves the files of a case that has ended. Now and then it saves the results
// too, so that a long run which is killed outright loses few.
func (o *outDir) keep(outcome *scenarios.Outcome) {
	if o.archive == nil {
		return
	}
	files := reports.Files{Replay: outcome.Saved, View: outcome.View}
	if e := outcome.Evidence; e != nil {
		files.Evidence, files.Control = e.Files, e.Scenario
	}
	o.archive.Keep(&outcome.Result, files)
	const every = 10 * time.Second
	if o.kept = append(o.kept, outcome.Result); time.Since(o.checkpointed) >= every {
		// What fails here fails again at the end, and is reported then.
		_ = o.archive.Checkpoint(o.document(spec.Results{Results: o.kept}, errUnfinished))
		o.checkpointed = time.Now()
	}
}

var errUnfinished = errors.New("it was killed, or is still running")

func (o *outDir) document(document spec.Results, cutShort error) spec.Results {
	part := o.part
	if part.Results = len(document.Results); cutShort != nil {
		part.CutShort = usertext.Printable(cutShort.Error())
	}
	document.Parts = []spec.Part{part}
	return document
}

// save writes the results and the reports. cutShort is nil if the run came to its end.
func (o *outDir) save(document spec.Results, cutShort error) error {
	if o.archive == nil {
		return nil
	}
	return o.archive.Save(o.document(document, cutShort))
}

func (o *outDir) terminal() reports.Terminal {
	screen := terminal()
	screen.Saved = o.path
	return screen
}

func (o *outDir) announce() {
	if o.archive != nil {
		announceReport(o.path)
	}
}

func announceReport(dir string) {
	fmt.Println("report:", usertext.Printable(filepath.Join(dir, "report.html")))
}

func writeAtomically(path string, data []byte) error {
	draft := fmt.Sprintf("%s.%d.draft", path, os.Getpid())
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(draft, data, 0o644)
	}
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		os.Remove(draft)
		return fmt.Errorf("saving %s: %w", path, err)
	}
	return nil
}
