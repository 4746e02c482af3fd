// Package mount serves a simulated disk of package faults as a real directory,
// through FUSE, so that injected faults and power losses reach any program.
//
// [Serve] mounts a disk. Programs that you start use the directory like any
// other, and the disk's hooks and rules see their calls. [Mount.Kill] and
// [Mount.PowerLoss] end them at an exact call. Give the disk a real clock, with
// faults.Options.Now, if a program looks at file times.
//
// [Mount.Record] keeps the disk as it was before each call of one run, and
// [Mount.Swap] then serves each crash state in turn to the program's recovery.
//
// # The serving process keeps out
//
// A process that waits for its own answer can never be killed, so the mount
// refuses the process that serves it, with EDEADLK. That process reads and
// writes through [Mount.Files]. It must not start a child whose working
// directory (exec.Cmd.Dir) or executable is in the mount either, because Go
// waits for such a child where nothing can interrupt it. Let the child change
// directory itself.
//
// Each mount has a helper process: a copy of the running binary, which this
// package takes over before main. It makes the calls of [Mount.Files], and
// unmounts when the serving process ends, however that happens.
//
// # Limits
//
// It needs Linux 6.6 or later, and CAP_SYS_ADMIN or fusermount3. Only the user
// who mounted can enter. A call that the kernel answers by itself, such as a lock
// or the open of a missing file, meets no hook and no rule. The disk never
// hears of sync, syncfs or sync_file_range. It hears of a store to a shared
// mapping at the next point of a recording, and otherwise only when the kernel
// writes it back. faults/mount/README.md has the full list.
package mount
