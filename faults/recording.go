package faults

import "sync"

// A Recording is one run of a program, with the disk at each moment at which the
// program could have been stopped. Crash states come from it without a second run.
type Recording struct {
	// Points are in order: one before each mutating call, and a last one at the end.
	Points []Point
	// Read holds each path at which the program read a file, as [Call.Path] spells it at
	// that moment. Only a mount fills it, and counts the first touch of a mapped page too.
	Read map[string]bool
}

// A Point is one moment of a [Recording].
type Point struct {
	// Crash is all that a kill or a power loss could leave there.
	Crash *Crash
	// Next is the call that was about to be made, and zero at the last point.
	Next Call
	// Mark is how much the program had promised by then, in the unit of the function
	// given to [Recorder.Start]: bytes of output, say, or events of a history.
	Mark int
	// Stores says that Next stands for all the stores to shared mappings since the last
	// point. The disk counts them as one write, which no hook or rule sees.
	Stores bool
}

// A Recorder makes a [Recording]. Give its Before method to [ProcessOptions], for a
// process of your own or for the programs on a mount. It is safe for concurrent use.
//
// The zero value is ready, and ignores calls until Start and again after Stop. One
// process or mount can therefore run a set-up, the workload and its recoveries.
type Recorder struct {
	mu sync.Mutex
	// disk is nil while the recorder is stopped.
	disk   *Disk
	mark   func() int
	points []Point
}

// Start begins a new recording of disk. Each point calls mark for its [Point.Mark],
// which is zero if mark is nil.
//
// mark runs inside the hook, and must count exactly what the program has promised so
// far: a promise counted early accuses falsely, and one counted late hides a bug. So
// measure a file that the program writes itself, and not a pipe that another goroutine
// drains. mark must not call the recorder, nor a process that the recorder hooks.
func (r *Recorder) Start(disk *Disk, mark func() int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.disk, r.mark, r.points = disk, mark, nil
}

// Before takes a point. Call it yourself ahead of a change that meets no hook, such
// as [Disk.Sync].
//
// A mount makes one call at a time, so each has a point of its own. Goroutines that share
// an [FS] can overlap, and then several calls may land between two points.
func (r *Recorder) Before(next Call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.addPoint(next)
}

// Stop takes the last point and returns the recording, which is empty if none was
// started. Call it once the program has ended, so that its last promises count.
func (r *Recorder) Stop() Recording {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.addPoint(Call{})
	recording := Recording{Points: r.points}
	r.disk, r.mark, r.points = nil, nil, nil
	return recording
}

// addPoint reads the mark first, so that the snapshot has every call on which a counted
// promise rests. A call that follows an uncounted promise cannot get into the snapshot,
// because its hook waits for the lock.
func (r *Recorder) addPoint(next Call) {
	if r.disk == nil {
		return
	}
	point := Point{Next: next}
	if r.mark != nil {
		point.Mark = r.mark()
	}
	point.Crash = r.disk.Crash()
	r.points = append(r.points, point)
}
