package spec

// The worlds, as [Result.World] names them.
const (
	// WorldSimulated runs a Go subject on a simulated disk, with a virtual clock.
	WorldSimulated = "sim"
	// WorldProcess runs a program.
	WorldProcess = "proc"
)
