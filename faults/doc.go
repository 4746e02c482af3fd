// Package faults is a simulated disk for testing what a program does when the
// machine under it fails. It sits behind [afero.Fs], so the code under test
// needs no hooks.
//
// [Explore] is the short way in: give it a workload and a check, and it runs
// the check on every state that a power loss could leave at every point of the
// workload. For more control, make a [Disk], give each simulated program its
// own [FS], and call [FS.Kill], [Disk.PowerLoss], [Disk.Crash] and
// [Disk.Inject] yourself. A [Recorder] keeps the disk at each crash point of one
// run, for a search of your own.
//
// # Contract
//
// With no faults, an FS returns what the os package returns on Linux with a
// umask of 022, errors included. Relative paths start at the root.
//
// Every change is visible at once but stays pending until a sync covers it. A
// file sync covers that file's bytes, size and mode; a data sync leaves out the
// mode; a write with O_SYNC or O_DSYNC covers only the pages that it touched; a
// directory sync covers that directory's entries; Close covers nothing. A kill
// drops a process's handles and leaves pending changes pending. A power loss
// keeps a subset of them, and the [Profile] says which subsets are legal.
//
// Each decision that could go more than one way is a [Choices.Pick], and zero
// is always the mildest answer. The same calls and the same choices give the
// same disk, byte for byte.
//
// Everything here is safe for concurrent use, except that an [Enumerator] or a
// [FromBytes] source serves one run at a time.
//
// # Limits
//
// There is no memory mapping, no extended attributes and no special
// files. Only the owner's permission bits count. Nothing is written
// back in the background, so a change stays pending for as long as nobody syncs
// it. Timestamps are not part of a state's identity: they follow the data.
// Directories list in name order.
package faults
