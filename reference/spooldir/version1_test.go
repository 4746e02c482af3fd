package spooldir_test

import (
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/spooldir"
)

// The first release wrote these marks for a file named "a". They must never change.
const (
	halfRead      = "\x01\x00\x00\x80\x80\x90\xbb\xba\u05ad\xf0\r\x04\xd4\xc4\u0405\r\x05\x01\x02\x00\x00\x00\x9e\xaa\xbf\xcb\f\x00\x00\x00\x00"
	toRename      = "\x01\x00\x00\x80\x80\x90\xbb\xba\u05ad\xf0\r\x03\x8a\xfb\xa9\xfa\x03\x05\x01\x03\x00\x00\x00\x8a\xfb\xa9\xfa\x03\x00\x01\x00\va.COMPLETED"
	toDelete      = "\x01\x00\x00\x80\x80\x90\xbb\xba\u05ad\xf0\r\x03\x8a\xfb\xa9\xfa\x03\x05\x01\x03\x00\x00\x00\x8a\xfb\xa9\xfa\x03\x00\x01\x01\".spooldir-retired-d9877ece6d368aac"
	tracked       = "\x01\x00\x00\x80\x80\x90\xbb\xba\u05ad\xf0\r\x03\x8a\xfb\xa9\xfa\x03\x05\x01\x03\x00\x00\x00\x8a\xfb\xa9\xfa\x03\x00\x01\x02\x00"
	halfReadUTF16 = "\x01\x00\x00\x80\x80\x90\xbb\xba\u05ad\xf0\r\n\xea\xf1\xcb\xcb\x02\x05\x01\x05\x00\x00\x00\xb4\xcd\xe5\xf8\x04\x00\x00\x00\x00"
	halfReadZstd  = "\x01\x00\x00\x80\x80\x90\xbb\xba\u05ad\xf0\r\r\u05a3\xd8\xf5\n\x05\x01\v\x00\x00\x00\x90\xba\xa3\x85\x03\x00\x00\x00\x00"

	oldTombstone = ".spooldir-retired-d9877ece6d368aac"
)

func TestMarksOfVersion1StillOpen(t *testing.T) {
	for name, c := range map[string]struct {
		policy           spooldir.Policy
		mark, path, text string
		records          string
		left             []string
	}{
		"half read":              {spooldir.Rename, halfRead, "a", "1\n2\n", "2", []string{"a.COMPLETED"}},
		"not yet renamed":        {spooldir.Rename, toRename, "a", "1\n2", "", []string{"a.COMPLETED"}},
		"renamed":                {spooldir.Rename, toRename, "a.COMPLETED", "1\n2", "", []string{"a.COMPLETED"}},
		"not yet hidden":         {spooldir.Delete, toDelete, "a", "1\n2", "", nil},
		"hidden":                 {spooldir.Delete, toDelete, oldTombstone, "1\n2", "", nil},
		"hidden and forgotten":   {spooldir.Delete, "", oldTombstone, "1\n2", "", nil},
		"tracked":                {spooldir.Track, tracked, "a", "1\n2", "", []string{".flumespool", "a"}},
		"tracked and grown":      {spooldir.Track, tracked, "a", "1\n2\n3\n", "3", []string{".flumespool", "a"}},
		"UTF-16 taken for UTF-8": {spooldir.Rename, halfReadUTF16, "a", "\xff\xfe1\x00\n\x002\x00\n\x00", "2", []string{"a.COMPLETED"}},
		"zstd taken for text":    {spooldir.Rename, halfReadZstd, "a", "\x28\xb5\x2f\xfd\x20\x04\x21\x00\x001\n2\n", "1 2", []string{"a.COMPLETED"}},
	} {
		t.Run(name, func(t *testing.T) {
			// A filesystem in memory has no inode numbers or birth times to differ.
			fs, written := afero.NewMemMapFs(), time.Unix(1e9, 0)
			require.NoError(t, afero.WriteFile(fs, "/spool/"+c.path, []byte(c.text), 0o644))
			require.NoError(t, fs.Chtimes("/spool/"+c.path, written, written))
			r := &rig{t: t, now: time.Unix(2e9, 0), marks: map[string][]byte{}}
			if c.mark != "" {
				r.marks["a"] = []byte(c.mark)
			}
			var err error
			r.source, err = spooldir.New(fs, spooldir.Options{Dir: "/spool", Retire: c.policy, Now: func() time.Time { return r.now }})
			require.NoError(t, err)
			require.NoError(t, r.source.Resume(r.marks))
			r.settle()

			require.NoError(t, r.reports)
			assert.Equal(t, c.records, r.text())
			listing, err := afero.ReadDir(fs, "/spool")
			require.NoError(t, err)
			var left []string
			for _, info := range listing {
				left = append(left, info.Name())
			}
			assert.Equal(t, c.left, left)
		})
	}
}
