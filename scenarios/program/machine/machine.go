// Package machine is the simulated disk of one run of a program: mounted, with a
// power switch, and with crashes that can be set to fall before one of its calls.
//
// A program cannot be stepped, so a crash has two halves. [Machine.BeginCrash] freezes the
// disk at once, from whichever goroutine sees the moment come. The world notices,
// and finishes the crash with [Machine.FinishCrash]. In between the program merely waits
// for its disk, which any program may have to.
//
// Its names may change from one release to the next.
package machine

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/mount"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// programInodes keeps the program's files off the numbers that a scenario reuses.
const programInodes = 512

// Available says why no machine can be had here, or returns nil.
func Available() error { return mount.Available() }

// A Machine is safe for concurrent use, but only one goroutine may FinishCrash.
type Machine struct {
	*mount.Mount
	dir          string
	state        string
	disk         *faults.Disk
	choices      *faults.Choices
	savedChoices savedChoices
	notify       func()

	mu          sync.Mutex
	armed       []*armedCrash
	due         *dueCrash
	disarmed    bool
	syncsUnseen bool
	calls       map[faults.Op]int
	crashes     []verdict.Crash
	ranks       int
	replaced    map[string]bool
}

// A dueCrash has frozen the disk, and is yet to be finished.
type dueCrash struct {
	kind play.Crash
	verdict.Crash
}

type armedCrash struct {
	crash    play.Crash
	call     string
	happened bool
}

// Options describe a [Machine].
type Options struct {
	Profile faults.Profile
	// Plan says where crashes are added, and which states they leave.
	Plan Plan
	// Notify is called when a crash has become due, and must not block. Without it the machine is
	// only for [Machine.Swap], and is faster, since it does not look at each call.
	Notify func()
	// Cache is as in [mount.Options].
	Cache bool
}

// New mounts a disk on an empty directory, with the directories of the logs and the program's
// state on it.
func New(dir, logs, state string, o Options) (*Machine, error) {
	m := &Machine{
		dir: dir, state: state, choices: faults.NewChoices(faults.Saved(o.Plan, nil)), notify: o.Notify,
		calls: map[faults.Op]int{}, replaced: map[string]bool{},
	}
	m.disk = faults.New(faults.Options{Profile: o.Profile, Choices: faults.NewChoices(&m.savedChoices), Now: time.Now})
	var err error
	files := m.disk.Process(faults.ProcessOptions{Exempt: true})
	for _, name := range []string{logs, state} {
		err = errors.Join(err, files.Mkdir(m.OnDisk(name), 0o755))
	}
	programs := faults.ProcessOptions{FirstInode: programInodes}
	if o.Notify != nil {
		programs.Before = m.beforeCall
	}
	if m.disk.Sync(); err == nil {
		m.Mount, err = mount.Serve(m.disk, dir, mount.Options{Programs: programs, Cache: o.Cache})
	}
	if err != nil {
		return nil, fmt.Errorf("mounting the simulated disk: %w", err)
	}
	return m, nil
}

// Disk stays the same across crashes, and so do the faults on it.
func (m *Machine) Disk() *faults.Disk { return m.disk }

// Swap serves another disk, on which no crash can begin.
func (m *Machine) Swap(disk *faults.Disk) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.disk, m.disarmed = disk, true
	return m.Mount.Swap(disk)
}

// OnDisk gives the disk's own name for a path below the mount point.
func (m *Machine) OnDisk(name string) string { return path.Join("/", strings.TrimPrefix(name, m.dir)) }

// Replaced reports whether the program has ever renamed a file to this path.
func (m *Machine) Replaced(name string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.replaced[m.OnDisk(name)]
}

// Arm sets a crash to begin before the program's next call of one kind.
func (m *Machine) Arm(crash play.Crash, call string) (happened func() bool) {
	a := &armedCrash{crash: crash, call: call}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.armed = append(m.armed, a)
	return func() bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		return a.happened
	}
}

// Disarm lets no further crash begin, for the program's last stop.
func (m *Machine) Disarm() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.disarmed = true
}

func (m *Machine) beforeCall(call faults.Call) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if call.Op == faults.OpRename {
		m.replaced[call.NewPath] = true
	}
	if m.disarmed || m.due != nil {
		return
	}
	var crash play.Crash
	if i := slices.IndexFunc(m.armed, func(a *armedCrash) bool { return !a.happened && a.call == call.Op.String() }); i >= 0 {
		m.armed[i].happened, crash = true, m.armed[i].crash
	} else {
		m.calls[call.Op]++
		crash = play.Crash(m.choices.Pick(crashLabel(call.Op), int(play.PowerLoss)+1))
	}
	if crash != play.NoCrash {
		m.beginCrash(crash, verdict.Crash{When: verdict.BeforeCall, Calls: m.disk.Calls(), Next: call})
	}
}

// BeginCrash freezes the disk and makes a crash due, unless the program is being ended
// already. A power loss takes the place of a kill that is due.
func (m *Machine) BeginCrash(crash play.Crash, when verdict.Moment) (crashBegun bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.disarmed {
		m.beginCrash(crash, verdict.Crash{When: when})
	}
	return !m.disarmed
}

func (m *Machine) beginCrash(crash play.Crash, at verdict.Crash) {
	if m.due == nil || crash > m.due.kind {
		m.due = &dueCrash{crash, at}
	}
	m.Freeze()
	m.notify()
}

// Sync is the program's call of sync or syncfs. It does nothing, and must never return
// to the program, if the disk is frozen.
func (m *Machine) Sync() (done bool) {
	crashes := m.Crashes()
	// A crash may be set for this very call.
	m.beforeCall(faults.Call{Op: faults.OpSync, Path: "/"})
	m.mu.Lock()
	crashed := m.due != nil || len(m.crashes) > crashes
	m.mu.Unlock()
	return !crashed && m.Mount.Sync()
}

// NoteUnseenSyncs notes that nobody can call Sync for the program.
func (m *Machine) NoteUnseenSyncs() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.syncsUnseen = true
}

// Crashes counts those that have been finished.
func (m *Machine) Crashes() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.crashes)
}

// Due reports whether a crash has begun, and waits for FinishCrash.
func (m *Machine) Due() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.due != nil
}

// FinishCrash ends the program with kill, which must return once all its processes are
// gone, and finishes the crash that is due. With none, it only frees what the program
// held. Every life of a program ends here. gone, unless it is nil, sees the disk as the program
// left it, before any power loss.
func (m *Machine) FinishCrash(kill, gone func()) (play.Crash, error) {
	m.mu.Lock()
	due, disarmed := m.due, m.disarmed
	m.disarmed = true
	m.mu.Unlock()
	// The kill comes first even at a power loss. It hands the disk what the program had
	// stored in mapped files, as unsynced writes that the power loss may keep, tear or drop.
	err := m.Kill(kill)
	if gone != nil {
		gone()
	}
	if err == nil && due != nil && due.kind == play.PowerLoss {
		err = m.PowerLoss(func() {}, func(*faults.Crash) *faults.Disk {
			m.cutPower(&due.Crash)
			return m.disk
		})
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.due, m.disarmed = nil, disarmed; due == nil {
		return play.NoCrash, err
	}
	m.crashes = append(m.crashes, due.Crash)
	return due.kind, err
}
