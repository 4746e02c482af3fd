// Package loop makes real filesystems in image files and cuts their power.
//
// The cut is the kernel's shutdown ioctl, which would stop any ext4 or xfs that
// it was aimed at, the machine's own included. So it is not exported: only
// [Volume.CutPower] issues it, and only after proving from the open descriptor
// that the filesystem is the one in its own image.
//
// Volumes exist only in a process that [Isolate] started. Images live on a tmpfs
// in that process's private mount namespace, and loop devices detach with their
// last user, so the kernel frees all of it however the process ends.
//
// It needs Linux and root: see [Check].
//
// Its names may change from one release to the next.
package loop

// A Format says how to make and mount a filesystem.
type Format struct {
	// Type is the name that mount(2) knows, and the suffix of its mkfs.
	Type string
	// Mkfs holds the arguments that precede the image's path.
	Mkfs []string
	// Options are the mount options.
	Options string
}
