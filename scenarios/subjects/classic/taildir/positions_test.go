package taildir

import (
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func knowing(first, second tailFile) *source {
	return &source{env: subject.Env{FS: afero.NewMemMapFs()}, files: map[uint64]*tailFile{12: &first, 13: &second}, current: []uint64{12, 13}}
}

func TestPositionFileFormat(t *testing.T) {
	s := knowing(tailFile{path: "/logs/a.log", pos: 14}, tailFile{path: "/logs/=<>&'"})
	require.NoError(t, s.writePositions())
	text, err := afero.ReadFile(s.env.FS, positionFile)
	require.NoError(t, err)
	const want = `[{"inode":12,"pos":14,"file":"/logs/a.log"},{"inode":13,"pos":0,"file":"/logs/\u003d\u003c\u003e\u0026\u0027"}]`
	assert.Equal(t, want, string(text)) //nolint:testifylint // The exact bytes are the point.
}

func TestLoadingPositions(t *testing.T) {
	const first = `[{"inode":12,"pos":14,"file":"a"},`
	for _, c := range []struct {
		name, rest, refusal string
		second              int64
	}{
		{name: "whole", rest: `{"inode":13,"pos":7,"file":"b"}]`, second: 7},
		{name: "another path", rest: `{"inode":13,"pos":7,"file":"c"}]`},
		{name: "another inode", rest: `{"inode":14,"pos":7,"file":"b"}]`},
		{name: "cut short", rest: `{"inode":13,"pos":7,"fi`},
		{name: "NULs", rest: "\x00\x00\x00"},
		{name: "missing key", rest: `{"inode":13,"file":"b"}]`, refusal: "it needs an inode, a pos and a file"},
		{name: "unknown key", rest: `{"inode":13,"pos":7,"file":"b","size":9}]`, refusal: `unknown field "size"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := knowing(tailFile{path: "a"}, tailFile{path: "b"})
			require.NoError(t, afero.WriteFile(s.env.FS, positionFile, []byte(first+c.rest), 0o644))
			if err := s.loadPositions(); c.refusal != "" {
				require.ErrorContains(t, err, c.refusal)
			} else {
				require.NoError(t, err)
				assert.Equal(t, []int64{14, c.second}, []int64{s.files[12].pos, s.files[13].pos})
			}
		})
	}
}
