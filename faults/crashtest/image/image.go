// Package image saves a simulated disk as an ordinary directory, and loads it again.
//
// A saved image has three parts:
//
//	files/      the program's directory, for a person to look into
//	outside/    the rest of the disk, if there is any
//	image.json  every name, with its inode number, mode, owner, times, holes and checksum
//
// [Load] takes only the bytes of regular files from the two directories, and all else from the
// list. An image therefore survives an archive or a repository that drops links, modes and empty
// directories, and one whose bytes were changed is refused. An image may come from a stranger:
// Load follows no link out of it, and [Save] sets no set-uid, set-gid or sticky bit on a real file.
//
// What was pending on the saved disk is durable on the loaded one. Space that fallocate reserved
// is not kept. Its names may change from one release to the next.
package image

import (
	"io/fs"
	"net/url"
	"path"
	"strings"
	"time"
)

// The parts of an image.
const (
	// Files is the directory that holds the program's own.
	Files    = "files"
	outside  = "outside"
	listName = "image.json"
)

const (
	version = 1
	// chunk is how many bytes are copied at a time.
	chunk = 1 << 20
)

// A list is the stored form of everything but the bytes.
type list struct {
	Version int     `json:"version"`
	Root    text    `json:"root"`
	Entries []entry `json:"entries"`
}

// An entry is one name. A later name of a file repeats only its identity and number.
type entry struct {
	Path     text        `json:"path"`
	Identity uint64      `json:"identity"`
	Inode    uint64      `json:"inode"`
	Mode     fs.FileMode `json:"mode,omitzero"`
	// UID and GID are absent for the user's own, so that another user can load the image as theirs.
	UID      *uint32 `json:"uid,omitzero"`
	GID      *uint32 `json:"gid,omitzero"`
	Born     instant `json:"born,omitzero"`
	Modified instant `json:"modified,omitzero"`
	Changed  instant `json:"changed,omitzero"`
	Target   text    `json:"target,omitzero"`
	Size     int64   `json:"size,omitzero"`
	// Extents are the starts and ends of the parts that are not holes, and CRC is their CRC-32.
	Extents [][2]int64 `json:"extents,omitzero"`
	CRC     uint32     `json:"crc32,omitzero"`
}

// An instant is seconds and nanoseconds, since a file's time may lie past the year 9999.
type instant [2]int64

func instantOf(t time.Time) instant { return instant{t.Unix(), int64(t.Nanosecond())} }

func (i instant) time() time.Time { return time.Unix(i[0], i[1]).UTC() }

// text is stored with percent escapes, since a name need not be UTF-8 and JSON must be.
type text string

func (t text) MarshalText() ([]byte, error) {
	return []byte(strings.ReplaceAll(url.PathEscape(string(t)), "%2F", "/")), nil
}

func (t *text) UnmarshalText(stored []byte) error {
	plain, err := url.PathUnescape(string(stored))
	*t = text(plain)
	return err
}

// place returns where a path of the disk lies in the image.
func (l *list) place(name text) string {
	if rest, ok := strings.CutPrefix(string(name)+"/", strings.TrimSuffix(string(l.Root), "/")+"/"); ok {
		return path.Join(Files, rest)
	}
	return path.Join(outside, string(name))
}
