package calibrate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/faults"
)

const block = 4096

// A workload is what a program does before the power fails.
type workload struct {
	name string
	// setup is durable before steps begin.
	setup, steps []step
	// keepOpen leaves every file open, since a close can start writeback.
	keepOpen bool
}

// A background is what the rest of the machine does between a workload and the cut.
// Cut at once, a real filesystem nearly always keeps nothing.
type background struct {
	name string
	// writeBack, if set, applies to every file. The model is not told of it: it
	// must allow for writeback at any moment.
	writeBack *writeBack
	// commit syncs an unrelated file, which commits the shared journal.
	commit bool
}

type writeBack struct {
	// block is counted from the end if negative.
	block int64
	// whole covers the file instead of one block, and does not wait, so that the
	// cut races the writes.
	whole bool
}

// span returns the range to write in a file of this size.
func (w writeBack) span(size int64) (offset, length int64) {
	switch {
	case w.whole:
		return 0, 0
	case w.block < 0:
		return max(0, (size+block-1)/block+w.block) * block, block
	}
	return w.block * block, block
}

var (
	atOnce      = background{name: "nothing"}
	afterCommit = background{name: "fsync of an unrelated file", commit: true}
	// partialWritebacks put only some of the dirty data on the disk.
	partialWritebacks = []background{
		{name: "writeback of each file's first block", writeBack: &writeBack{}},
		{name: "writeback of each file's first block, then an unrelated fsync", writeBack: &writeBack{}, commit: true},
		{name: "writeback of each file's second block, then an unrelated fsync", writeBack: &writeBack{block: 1}, commit: true},
		{name: "writeback of each file's last block, then an unrelated fsync", writeBack: &writeBack{block: -1}, commit: true},
		{name: "writeback started but not awaited, then an unrelated fsync", writeBack: &writeBack{whole: true}, commit: true},
	}
)

// unrelated is the file that the background syncs. No workload touches it.
const unrelated = "/unrelated"

// A testCase is one workload and one way to cut it off.
type testCase struct {
	workload
	background background
	salt       uint64
}

// A backend is where a case is played: a real filesystem or the model.
type backend struct {
	fsys      fileSystem
	sync      func() error
	writeBack func(writeBack) error
	cutPower  func() error
}

func (t testCase) playOn(s backend) error {
	p := &player{fsys: s.fsys, salt: t.salt}
	defer p.release()
	if err := p.play(slices.Concat(t.setup, []step{appendTo(unrelated, 0)})...); err != nil {
		return fmt.Errorf("setting up: %w", err)
	}
	if err := s.sync(); err != nil {
		return err
	}
	p.holding = t.keepOpen
	if err := p.play(t.steps...); err != nil {
		return err
	}
	if w := t.background.writeBack; w != nil {
		if err := s.writeBack(*w); err != nil {
			return err
		}
	}
	if t.background.commit {
		if err := p.play(appendTo(unrelated, 1), fsync(unrelated)); err != nil {
			return err
		}
	}
	return s.cutPower()
}

// model returns what the cut could do under a profile.
func (t testCase) model(profile faults.Profile) (crash *faults.Crash, err error) {
	// A case can fit in one tick of the kernel's clock. An overwrite then leaves the
	// inode as it was, and its sync commits no journal.
	disk := faults.New(faults.Options{Profile: profile, Now: func() time.Time { return time.Time{} }})
	err = t.playOn(backend{
		fsys:      disk.Process(faults.ProcessOptions{}),
		sync:      func() error { disk.Sync(); return nil },
		writeBack: func(writeBack) error { return nil },
		cutPower:  func() error { crash = disk.Crash(); return nil },
	})
	if err != nil {
		return nil, fmt.Errorf("modelling %s: %w", t.name, err)
	}
	return crash, nil
}

// String lists the steps, each write with the letter that its bytes print as.
func (t testCase) String() string {
	var text strings.Builder
	writes := 0
	list := func(steps []step) {
		for _, s := range steps {
			text.WriteString(s.String())
			if s.writes() {
				fmt.Fprintf(&text, " (%s)", letterOf(markOf(writes)))
				writes++
			}
			text.WriteByte('\n')
		}
	}
	list(t.setup)
	writes++ // The unrelated file.
	text.WriteString("sync\n")
	list(t.steps)
	if t.keepOpen {
		text.WriteString("files stay open\n")
	}
	fmt.Fprintf(&text, "before the cut: %s\n", t.background.name)
	return text.String()
}
