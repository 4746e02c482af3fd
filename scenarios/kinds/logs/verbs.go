package logs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/kinds/store"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

var (
	partitionOption = &script.Option{Name: "partition", Most: store.MaxPartitions - 1, Check: checkPartition}
	impatientOption = &script.Option{Name: "impatient", Flag: true, Needs: spec.Idempotence}
	binaryOption    = script.Flag("binary")
	emptyOption     = script.Flag("empty")

	appendOptions = []*script.Option{script.Size, store.Batch, partitionOption, impatientOption, binaryOption, emptyOption}
	onlyPartition = []*script.Option{partitionOption}
)

var sharedVerbs = play.Verbs[*workload]{
	"append": {Do: (*workload).appendStep, Verb: script.Verb{Usage: "COUNT", Read: store.ReadCount, Options: appendOptions, Writes: store.Volume}},
	"read":   {Do: (*workload).readStep, Verb: script.Verb{Usage: "[COUNT]", Read: readAnyCount, Options: onlyPartition}},
}

var logVerbs = play.Verbs[*workload]{
	"trim":   {Do: (*workload).trimStep, Verb: script.Verb{Usage: "COUNT", Read: store.ReadCount, Needs: spec.Trimming}},
	"cut":    {Do: (*workload).cutStep, Verb: script.Verb{Writes: func(*script.Step) (int, int) { return 1, script.UsualRecord }}},
	"hollow": {Do: (*workload).hollow, Verb: script.Verb{Usage: "COUNT", Read: store.ReadCount, Needs: spec.Trimming}},
}

var brokerVerbs = play.Verbs[*workload]{
	"expired": {Do: (*workload).expired, Verb: script.Verb{Usage: "RECORD", Read: store.ReadCount, Check: checkExpired}},
	"resend":  {Do: (*workload).resend, Verb: script.Verb{Options: onlyPartition, Needs: spec.Idempotence}},
}

var brokerSettings = map[string]script.Setting{
	"partitions": {Usage: "COUNT", Read: func(a *script.Args, s *script.Script) { s.Setup.Partitions = a.Count(1, store.MaxPartitions) }},
	"retain": {Usage: "age DURATION | bytes COUNT", Many: true, Read: func(a *script.Args, s *script.Script) {
		const smallSegment = 1 << 10
		if s.Setup.SegmentBytes = smallSegment; a.OneOf("measure", "age", "bytes") == "age" {
			s.Setup.RetainAge = a.Duration(time.Second)
		} else {
			s.Setup.RetainBytes = int64(a.Count(1, math.MaxInt))
		}
	}},
}

func readAnyCount(a *script.Args, s *script.Step) {
	if a.More() {
		store.ReadCount(a, s)
	}
}

func checkPartition(s *script.Script, _ *script.Step, partition int) error {
	if partition >= max(s.Setup.Partitions, 1) {
		return fmt.Errorf("there is no partition %d; they count from 0, and the line `partitions COUNT` makes them", partition)
	}
	return nil
}

func checkExpired(s *script.Script, i int) error {
	if s.Setup.SegmentBytes == 0 || i == 0 || !s.Steps[i-1].Is("wait") {
		return errors.New("expired needs a retain setting, and a wait just before it")
	}
	return nil
}

func (w *workload) appendStep(s *script.Step) error {
	for left, each := s.Count, max(s.Number(store.Batch), 1); left > 0; left -= each {
		if err := w.Perform(func(c *store.Client) { w.append(c, s.Number(partitionOption), min(left, each), s) }); err != nil {
			return err
		}
	}
	return nil
}

func (w *workload) readStep(s *script.Step) error {
	return w.Perform(func(c *store.Client) {
		w.read(c, s.Number(partitionOption), w.offsetAfter(s.Number(partitionOption), func(int) int { return s.Count }))
	})
}

func (w *workload) trimStep(s *script.Step) error {
	return w.Perform(func(c *store.Client) { w.trim(c, w.offsetAfter(0, func(int) int { return s.Count })) })
}

// resend is a producer that never heard the answer to its last batch.
func (w *workload) resend(s *script.Step) error {
	p := w.producers[producerKey{0, s.Number(partitionOption)}]
	if p == nil {
		return nil // The broker never opened, or is not one to send a batch again.
	}
	return w.Perform(func(c *store.Client) { w.send(c, s.Number(partitionOption), p, false) })
}

// hollow trims the log and stops it, and then leaves empty each file that held only
// trimmed records, whether the log kept or removed it. That is no damage, since
// nothing in such a file is owed.
func (w *workload) hollow(s *script.Step) error {
	if w.Stage(history.StagesAtOnce); !w.Up() {
		return play.ErrNotRunning
	}
	acknowledged := w.Acknowledged()
	trimmed := min(s.Count, len(acknowledged))
	holds := func(data []byte, records []store.Record) bool {
		return slices.ContainsFunc(records, func(record store.Record) bool { return bytes.Contains(data, record.Label) })
	}
	var spent []string
	err := w.EachFile(func(path string, _ fs.FileInfo, data []byte) error {
		if holds(data, acknowledged[:trimmed]) && !holds(data, acknowledged[trimmed:]) {
			spent = append(spent, path)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := errors.Join(w.trimStep(s), w.Stop()); err != nil {
		return err
	}
	// After a crash or a failed call, the files may hold records that nobody was
	// told of, and the trim may not have happened.
	failed := slices.ContainsFunc(w.Recorder.History(), func(e history.Event) bool { return e.Kind == history.Failed })
	if len(spent) == 0 || trimmed == len(w.Acknowledged()) || w.Crashes() > 0 || failed {
		w.Miss(s, history.NoTrimmedFile)
		return nil
	}
	for _, path := range spent {
		if err := afero.WriteFile(w.World.Files(), path, nil, 0o644); err != nil {
			return err
		}
	}
	w.World.Machine.Disk().Sync()
	return nil
}
