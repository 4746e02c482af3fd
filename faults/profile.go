package faults

// A Profile says which states a power loss may leave. The zero Profile stands
// for [Posix]. To model another device, copy a profile and change its fields.
type Profile struct {
	Name string
	// Order says which pending changes reach the disk in the order made.
	Order Order
	// Sector is the unit in which writes tear: a power of two up to 4096. Any
	// other value counts as 512.
	Sector int64
	// Holes lets the sectors of an append land in any order. Without it, an append
	// leaves a prefix and then NULs.
	Holes bool
	// LooseTruncate lets any sector disagree with the size about whether a
	// truncation happened. Without it, only the block that the truncation cut
	// through can be ahead of the size, and none can be behind it.
	LooseTruncate bool
	// Garbage lets bytes that the size covers, but that were never written,
	// read as noise or as a deleted file's bytes instead of NULs.
	Garbage bool
	// SyncSavesName makes the sync of a file cover its names too. A sync of its data
	// alone then covers its creation, and whatever came before a change to its size or
	// its blocks.
	SyncSavesName bool
	// Rename says how the rename of a file can come apart. The rename of a
	// directory never does.
	Rename RenameMode
	// UnsafeSectors lets a write tear at any byte, and lets it destroy the
	// synced bytes that share its sectors.
	UnsafeSectors bool
}

// Order is how much of the program's order a disk keeps.
type Order uint8

const (
	// OrderNone keeps only what syncs force, and the order of changes to one
	// directory entry.
	OrderNone Order = iota
	// OrderNames keeps a prefix of all changes to names. Data may lag or lead.
	OrderNames
	// OrderAll keeps a prefix of all changes.
	OrderAll
)

// RenameMode is how the rename of a file can come apart.
type RenameMode uint8

const (
	// RenameAtomic happens wholly or not at all.
	RenameAtomic RenameMode = iota
	// RenameLinkFirst is atomic inside one directory. Across two, the new name
	// lands before the old one goes, so both may remain.
	RenameLinkFirst
	// RenameSplit clears the target, adds the new name and drops the old name
	// as separate changes, so neither may remain.
	RenameSplit
)

// Each built-in profile allows every state that the one before it allows, as long
// as no sync has failed.
var (
	// Journal is a filesystem that journals data: a baseline.
	Journal = Profile{Name: "journal", Order: OrderAll, Sector: 4096, SyncSavesName: true}
	// Ext4 is Linux's usual filesystem.
	Ext4 = Profile{Name: "ext4", Order: OrderNames, Sector: 512, Holes: true, SyncSavesName: true}
	// Posix promises little beyond what was synced. Portable code passes it.
	Posix = Profile{Name: "posix", Sector: 512, Holes: true, LooseTruncate: true, Garbage: true, Rename: RenameLinkFirst}
	// Hostile can destroy synced data. Code cannot avoid loss on it, but it can
	// avoid returning wrong bytes.
	Hostile = Profile{Name: "hostile", Sector: 512, Holes: true, LooseTruncate: true, Garbage: true, Rename: RenameSplit, UnsafeSectors: true}
)

// Profiles returns the built-in profiles, mildest first.
func Profiles() []Profile { return []Profile{Journal, Ext4, Posix, Hostile} }

// String returns the profile's name.
func (p Profile) String() string { return p.or(Posix).Name }

// or returns p in usable form, or fallback if p is the zero Profile.
func (p Profile) or(fallback Profile) Profile {
	if p == (Profile{}) {
		return fallback
	}
	if p.Sector <= 0 || pageSize%p.Sector != 0 {
		p.Sector = 512
	}
	return p
}
