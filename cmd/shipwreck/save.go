package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// An outDir is the directory of --out. Without that flag it saves nothing.
type outDir struct {
	path    string
	archive *reports.Archive
	part    spec.Part
	// inventories are by subject. own is the one that all Go subjects share.
	inventories map[string]*program.Inventory
	own         *program.Inventory
	// places are those in kept, by subject and scenario.
	places map[[2]string]int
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

// withdrawUnparsed does the same for a command line that was refused before its command
// began, as far as an --out can be made out in it.
func withdrawUnparsed(cmd *cobra.Command, args []string) error {
	if cmd.HasParent() && cmd.Flags().Lookup("out") == nil {
		return nil
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	path := flags.String("out", "", "")
	_ = flags.Parse(args) // It keeps what came before an error.
	var inputs []string
	if cmd.Name() == "report" {
		inputs = flags.Args()
	}
	return withdrawOut(cmd, *path, inputs...)
}

// openOut finds an unusable directory before the run, and not after it.
func openOut(path string, part spec.Part) (*outDir, error) {
	part.Shipwreck, part.Shards = buildVersion(), max(part.Shards, 1)
	o := &outDir{path: path, part: part, inventories: map[string]*program.Inventory{}, places: map[[2]string]int{}, checkpointed: time.Now()}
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
		_ = o.archive.Close() // The list of files is right without its last tidying.
	}
}

// takeInventory notes what a subject is made of, before it is run.
func (o *outDir) takeInventory(subj *subject.Subject) {
	switch {
	case o.archive == nil || o.inventories[subj.Name] != nil:
	case subj.Program != nil:
		o.inventories[subj.Name] = program.TakeInventory(subj)
	default:
		if o.own == nil {
			o.own = program.TakeInventory(subj)
		}
		o.inventories[subj.Name] = o.own
	}
}

// keep saves the files of a case that has ended. Now and then it saves the results
// too, so that a long run which is killed outright loses few.
func (o *outDir) keep(outcome *scenarios.Outcome) {
	if o.archive == nil {
		return
	}
	if inventory := o.inventories[outcome.Subject]; inventory != nil {
		inventory.AddLoaded(outcome.Loaded)
	}
	files := reports.Files{Replay: outcome.Saved, View: outcome.View}
	if e := outcome.Evidence; e != nil {
		files.Evidence, files.Control = e.Files, e.Scenario
	}
	o.archive.Keep(&outcome.Result, files)
	const every = 10 * time.Second
	// A worse try of a case takes the place of the last.
	name := [2]string{outcome.Subject, outcome.Scenario}
	if i, again := o.places[name]; again {
		o.kept[i] = outcome.Result
	} else {
		o.places[name], o.kept = len(o.kept), append(o.kept, outcome.Result)
	}
	if time.Since(o.checkpointed) >= every {
		// What fails here fails again at the end, and is reported then.
		document, _ := o.document(spec.Results{Results: o.kept}, errUnfinished)
		_ = o.archive.Checkpoint(document)
		o.checkpointed = time.Now()
	}
}

var errUnfinished = errors.New("it was killed, or is still running")

// document also returns an error if a program has been replaced meanwhile.
func (o *outDir) document(document spec.Results, cutShort error) (_ spec.Results, replaced error) {
	document.Programs = map[string][]spec.FileDigest{}
	for name, inventory := range o.inventories {
		files, err := inventory.Digests()
		document.Programs[name], replaced = files, cmp.Or(replaced, err)
	}
	part, cutShort := o.part, cmp.Or(cutShort, replaced)
	if part.Results = len(document.Results); cutShort != nil {
		part.CutShort = usertext.Printable(cutShort.Error())
	}
	document.Parts = []spec.Part{part}
	return document, replaced
}

// save writes the results and the reports. cutShort is nil if the run came to its end.
func (o *outDir) save(document spec.Results, cutShort error) error {
	if o.archive == nil {
		return nil
	}
	document, replaced := o.document(document, cutShort)
	return cmp.Or(o.archive.Save(document), replaced)
}

// saved gives the results of a run that came to its end as the gate would read them.
func (o *outDir) saved(results []spec.Result) (*reports.Saved, error) {
	if o.archive != nil {
		return reports.Load(o.path)
	}
	document, err := o.document(spec.Results{Results: results}, nil)
	return reports.Unsaved(document), err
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
