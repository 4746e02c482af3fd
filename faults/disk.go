package faults

import (
	"io/fs"
	"math/bits"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

// Options configure a [Disk]. The zero value is a benign [Posix] disk.
type Options struct {
	// Profile says what a power loss may do.
	Profile Profile
	// Choices makes the disk's decisions. Nil is benign.
	Choices *Choices
	// Now gives file times, and must not call the disk. Nil is a clock that
	// starts in 2020 and gains a millisecond with each mutating call.
	Now func() time.Time
}

const (
	firstDevice = 0x801
	umask       = 0o022
)

var (
	epoch = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)
	// Files belong to the real user, since programs compare owners with their own.
	ownUID, ownGID = uint32(os.Getuid()), uint32(os.Getgid())
)

// A Disk is one simulated filesystem with its cache. Programs reach it through
// [Disk.Process].
type Disk struct {
	mu sync.Mutex
	volume
	choices   *Choices
	clock     func() time.Time
	faults    []*Fault
	processes []*FS
	// opens counts the handles on each inode, by its identity.
	opens []int32
	locks map[identity]*File
	// numbers has a bit set for each inode number in use. It is built on first
	// need, so that booting a state does not cost a walk of its inodes.
	numbers []uint64
}

// New returns a disk that holds an empty, durable root directory.
func New(opts Options) *Disk {
	blank := volume{settings: settings{profile: Posix, device: firstDevice}, counters: counters{lastID: rootID}}
	d := newDisk(blank.fork(), opts)
	now := d.now()
	root := inode{
		id: rootID, number: 1, parent: rootID, links: 1, born: now, times: times{now, now},
		attributes: attributes{fs.ModeDir | 0o755, ownUID, ownGID},
	}
	d.live.add(root)
	d.durable.add(root)
	return d
}

func newDisk(v volume, opts Options) *Disk {
	v.profile = opts.Profile.or(v.profile)
	return &Disk{volume: v, choices: opts.Choices, clock: opts.Now}
}

func (d *Disk) now() time.Time {
	if d.clock == nil {
		return epoch.Add(time.Duration(d.calls) * time.Millisecond).Truncate(d.granularity)
	}
	return d.clock().Truncate(d.granularity)
}

func (d *Disk) pick(label string, n int) int {
	if d.choices == nil {
		return 0
	}
	return d.choices.Pick(label, n)
}

func (d *Disk) locked(do func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	do()
}

// Calls returns how many mutating calls processes have made, failed ones
// included. The numbers in a [Loss] count the same calls from one.
func (d *Disk) Calls() (calls int) {
	d.locked(func() { calls = d.calls })
	return calls
}

// Digest identifies what programs see together with what is pending. Two disks
// with one digest behave alike after a kill, times and rules aside. Digests mean
// nothing outside the OS process that made them.
func (d *Disk) Digest() (sum uint64) {
	d.locked(func() { sum = d.digest() })
	return sum
}

// Used returns the total size of all files, deleted but open ones included, less
// their holes and plus the space that [File.Fallocate] has reserved.
func (d *Disk) Used() (bytes int64) {
	d.locked(func() { bytes = d.live.used })
	return bytes
}

// Sync makes every pending change durable, as sync(2) does. It is not a call:
// no hook or rule sees it.
func (d *Disk) Sync() { d.locked(d.syncAll) }

// Evict drops clean pages from the cache, so that reads show what a failed sync
// really left on the disk.
func (d *Disk) Evict() { d.locked(d.evict) }

// SetDevice changes the device number that stat reports, as a remount can.
func (d *Disk) SetDevice(device uint64) { d.locked(func() { d.device = device }) }

// SetCapacity bounds [Disk.Used]. A write that does not fit stores what does and
// fails with ENOSPC. Zero is no bound.
func (d *Disk) SetCapacity(bytes int64) { d.locked(func() { d.capacity = bytes }) }

// SetDescriptorLimit makes opens fail with EMFILE in a process that already has
// n handles. Zero is no limit.
func (d *Disk) SetDescriptorLimit(n int) { d.locked(func() { d.descriptors = n }) }

// SetTimeGranularity rounds later file times down to a multiple of step.
func (d *Disk) SetTimeGranularity(step time.Duration) { d.locked(func() { d.granularity = step }) }

// Identity returns a number that no other inode of this disk ever has, and that
// renames and power losses keep. It does not follow a final symbolic link.
func (d *Disk) Identity(path string) (uint64, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	n, errno := (&walker{tree: &d.live, privileged: true}).find(path, followIfSlash)
	if errno != 0 {
		return 0, &fs.PathError{Op: "identify", Path: path, Err: errno}
	}
	return uint64(n.id), nil
}

// Rot inverts one bit (0 to 7) of a file, on the disk and in the cache, and
// leaves its times alone.
func (d *Disk) Rot(path string, offset int64, bit uint) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	n, errno := (&walker{tree: &d.live, privileged: true}).find(path, followAlways)
	switch {
	case errno != 0:
	case n.isDir():
		errno = syscall.EISDIR
	case offset < 0 || offset >= n.data.size || bit > 7:
		errno = syscall.EINVAL
	default:
		d.rot(n.id, offset, bit)
		return nil
	}
	return &fs.PathError{Op: "rot", Path: path, Err: errno}
}

// create makes an inode and gives it its first name.
func (p *FS) create(by Call, at entry, mode fs.FileMode, data content) *inode {
	n := p.newInode(mode, data)
	p.disk.addName(by, at, n)
	return n
}

func (p *FS) newInode(mode fs.FileMode, data content) *inode {
	d := p.disk
	d.lastID++
	now := d.now()
	born := inode{
		id: d.lastID, number: d.takeNumber(uint64(p.opts.FirstInode)), attributes: attributes{mode, ownUID, ownGID},
		born: now, times: times{now, now}, data: data,
	}
	d.durable.add(born)
	return d.live.add(born)
}

func (d *Disk) addName(by Call, at entry, n *inode) {
	d.dropOrphan(n.id)
	d.changeNames(&nameChange{kind: addName, by: by, node: n.id, edits: []edit{{entry: at, now: n}}}, d.now())
}

// takeNumber returns the lowest free inode number from first on.
func (d *Disk) takeNumber(first uint64) uint64 {
	if d.numbers == nil {
		d.markNumber(0)
		for _, n := range d.live.inodes.all {
			d.markNumber(n.number)
		}
	}
	number := first
	for number/64 < uint64(len(d.numbers)) {
		if free := ^d.numbers[number/64] >> (number % 64); free != 0 {
			number += uint64(bits.TrailingZeros64(free))
			break
		}
		number += 64 - number%64
	}
	d.markNumber(number)
	return number
}

func (d *Disk) markNumber(number uint64) {
	d.numbers = reaching(d.numbers, int(number/64))
	d.numbers[number/64] |= 1 << (number % 64)
}

// reaching extends a slice with zeros, so that it has an element at index.
func reaching[T any](items []T, index int) []T {
	const spare = 16
	if index < len(items) {
		return items
	}
	return append(items, make([]T, index+spare-len(items))...)
}

// collect frees an inode if it has just lost its last name or handle.
func (d *Disk) collect(id identity) {
	n := d.live.get(id)
	switch {
	case n.links > 0:
	case int(id) >= len(d.opens) || d.opens[id] == 0:
		if d.numbers != nil {
			d.numbers[n.number/64] &^= 1 << (n.number % 64)
		}
		d.release(id)
	case !slices.Contains(d.orphans, id):
		d.orphans = append(slices.Clip(d.orphans), id)
	}
}
