package program

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/image"
	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/internal/secret"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/manifest"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// A saved recovery is a zip file. It has the regular files of an [image], and beside them the
// run that led to that disk.
const (
	savedRunName = "run.json"
	// A log's has version 1, and a shipper's the fields that version 2 adds.
	savedRunVersion = 2
	// mostSaved keeps it within a scenario file, and mostUnpacked bounds its files together.
	mostSaved, mostUnpacked = 32 << 20, 1 << 30
)

type savedRun struct {
	Version int           `json:"version"`
	Dir     string        `json:"dir"`
	Events  []savedEvent  `json:"events"`
	Steps   []savedStep   `json:"steps"`
	Excuses []savedExcuse `json:"excuses,omitempty"`

	PowerLoss    bool            `json:"power_loss,omitzero"`
	Account      json.RawMessage `json:"account,omitempty"`
	Port         int             `json:"port,omitzero"`
	Device       uint64          `json:"device,omitzero"`
	ScanInterval time.Duration   `json:"scan_interval_ns,omitzero"`
}

type savedEvent struct {
	At      time.Duration `json:"at_ns"`
	Kind    string        `json:"kind"`
	Client  int           `json:"client,omitzero"`
	Offset  uint64        `json:"offset,omitzero"`
	Offsets []uint64      `json:"offsets,omitempty"`
	Records [][]byte      `json:"records,omitempty"`
	Text    string        `json:"text,omitzero"`

	File   history.FileID `json:"file,omitzero"`
	Source history.FileID `json:"source,omitzero"`
	Place  history.Place  `json:"place,omitzero"`
	Framed bool           `json:"framed,omitzero"`
	Name   []byte         `json:"name,omitempty"`
	Data   []byte         `json:"data,omitempty"`
}

type savedStep struct {
	Line   int    `json:"line"`
	Source string `json:"source"`
	Began  int    `json:"began"`
}

type savedExcuse struct {
	Unobserved []faults.Kind `json:"unobserved,omitempty"`
	StagedBy   string        `json:"staged_by,omitzero"`
	At         int           `json:"at"`
}

// errNotSaved is for a disk that is too large, or holds a secret.
var errNotSaved = errors.New("the disk cannot be saved")

// SaveRecovery packs the disk that a run recovered, with all that came before. It returns nil for
// a run that was played from its start, and for a disk that is too large or holds a secret.
func SaveRecovery(program *subject.Program, p verdict.Policy, run *verdict.Run) (_ []byte, err error) {
	if run.Recovery == nil {
		return nil, nil
	}
	start, r := startOf(run), run.Recovery
	saved, root := savedRun{Version: 1, Dir: filepath.Base(r.Dir)}, "/state"
	if !program.Log {
		saved, root = savedRun{
			Version: savedRunVersion, Dir: r.Dir, PowerLoss: r.PowerLoss, Account: r.Account, Port: r.Port, Device: r.Device, ScanInterval: run.Claims.ScanInterval,
		}, "/"
	}
	for _, e := range start.History {
		saved.Events = append(saved.Events, savedEvent{
			e.At, e.Kind.Name(), e.Client, e.Offset, e.Offsets, e.Records, e.Text, e.File, e.Source, e.Place, e.Framed, []byte(e.Name), e.Data,
		})
	}
	for _, s := range start.Steps {
		saved.Steps = append(saved.Steps, savedStep{s.Line, s.Source, s.Began})
	}
	for _, e := range p.Excuses(start) {
		saved.Excuses = append(saved.Excuses, savedExcuse(*e))
	}
	text, _ := json.Marshal(saved) // It holds only strings and numbers.
	var packed []byte
	err = inScratch(func(dir string) error {
		err := errors.Join(image.Save(dir, run.Recovery.Disk.AfterKill(faults.Options{}), root), os.WriteFile(filepath.Join(dir, savedRunName), text, 0o644))
		if err == nil {
			packed, err = pack(dir, manifest.Secrets(program))
		}
		return err
	})
	if err != nil && !errors.Is(err, errNotSaved) {
		return nil, fmt.Errorf("saving the disk of a failure: %w", err)
	}
	return packed, nil
}

func inScratch(act func(dir string) error) error {
	dir, err := os.MkdirTemp("", workDirPrefix)
	if err != nil {
		return err
	}
	return errors.Join(act(dir), process.RemoveAll(dir))
}

func pack(dir string, secrets *secret.Set) ([]byte, error) {
	var packed bytes.Buffer
	out, room := zip.NewWriter(&packed), int64(mostUnpacked)
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		if room -= info.Size(); room < 0 || packed.Len() > mostSaved {
			return errNotSaved
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if !secrets.IsEmpty() && secrets.Hide(string(data)) != string(data) {
			return errNotSaved
		}
		file, err := out.Create(path[len(dir)+1:])
		if err == nil {
			_, err = file.Write(data)
		}
		return err
	})
	if err = errors.Join(err, out.Close()); err == nil && packed.Len() > mostSaved {
		err = errNotSaved
	}
	if err != nil {
		return nil, err
	}
	return packed.Bytes(), nil
}

func unpack(packed []byte, dir string) error {
	in, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	room := uint64(mostUnpacked)
	for _, file := range in.File {
		// The reader refuses a file that is longer than it says.
		if file.UncompressedSize64 > room {
			return fmt.Errorf("it holds more than %d MiB", mostUnpacked>>20)
		}
		room -= file.UncompressedSize64
		var data []byte
		content, err := file.Open()
		if err == nil {
			data, err = io.ReadAll(content)
		}
		if err == nil {
			err = errors.Join(root.MkdirAll(filepath.Dir(file.Name), 0o700), root.WriteFile(file.Name, data, 0o600))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// loadRecovery returns a saved run, up to its recovery.
func loadRecovery(packed []byte, program *subject.Program, profile faults.Profile) (run *verdict.Run, err error) {
	err = inScratch(func(dir string) error {
		if err := unpack(packed, dir); err != nil {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, savedRunName))
		if err != nil {
			return fmt.Errorf("it has no %s", savedRunName)
		}
		if run, err = parseSavedRun(text, program.Log); err != nil {
			return fmt.Errorf("%s: %w", savedRunName, err)
		}
		disk, err := image.Load(dir, faults.Options{Profile: profile})
		if err == nil {
			run.Recovery.Disk = disk.Crash()
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("loading its image: %w", err)
	}
	return run, nil
}

// logKinds are those that the history of a log has.
var logKinds = []history.Kind{
	history.Opening, history.Started, history.Stopped, history.Killed, history.PowerLost, history.Reported, history.Settling,
	history.Impaired, history.Healed, history.Damaged, history.Retimed,
	history.AppendCalled, history.ReadCalled, history.TrimCalled, history.Called, history.Returned, history.Failed,
}

// possible reports whether a checker can take the event for one of a log, or else of a shipper.
func possible(e history.Event, ofLog bool) bool {
	if !ofLog {
		return e.Kind != 0 && e.Kind < history.AppendCalled && e.Place <= history.Spool && (e.Kind == history.Delivered || e.Offset <= faults.MaxFileSize)
	}
	return slices.Contains(logKinds, e.Kind) && (e.Kind != history.AppendCalled || len(e.Records) > 0) && (len(e.Offsets) == 0 || len(e.Offsets) == len(e.Records))
}

func parseSavedRun(text []byte, ofLog bool) (*verdict.Run, error) {
	var saved savedRun
	// Another version may have other types, so its number is looked at before any such error.
	if err := json.Unmarshal(text, &saved); err != nil && saved.Version <= savedRunVersion {
		return nil, err
	} else if saved.Version < 1 || saved.Version > savedRunVersion {
		return nil, fmt.Errorf("it has version %d, and this shipwreck reads versions 1 to %d", saved.Version, savedRunVersion)
	}
	if ofLog != (saved.Account == nil) {
		return nil, errors.New("it is for another kind of program")
	}
	run := &verdict.Run{
		AddedCrash: true, Process: verdict.Process{Mounted: true},
		Claims: spec.Claims{ScanInterval: saved.ScanInterval},
		Recovery: &verdict.Recovery{
			Began: len(saved.Events), Dir: saved.Dir, Loaded: true, PowerLoss: saved.PowerLoss, Account: saved.Account, Port: saved.Port, Device: saved.Device,
		},
	}
	for _, e := range saved.Events {
		event := history.Event{
			At: e.At, Kind: history.KindNamed(e.Kind), Client: e.Client, Offset: e.Offset, Offsets: e.Offsets, Records: e.Records, Text: e.Text,
			File: e.File, Source: e.Source, Place: e.Place, Framed: e.Framed, Name: string(e.Name), Data: e.Data,
		}
		if !possible(event, ofLog) {
			return nil, fmt.Errorf("event %d is none that such a program can have", len(run.History))
		}
		run.History = append(run.History, event)
	}
	for _, s := range saved.Steps {
		run.Steps = append(run.Steps, history.Step{Line: s.Line, Source: s.Source, Began: s.Began})
	}
	for _, e := range saved.Excuses {
		if e.At < 0 || e.At > len(run.History) {
			return nil, errors.New("an excuse lies outside the history")
		}
		run.Recovery.Excuses = append(run.Recovery.Excuses, new(verdict.Excuse(e)))
	}
	return run, nil
}
