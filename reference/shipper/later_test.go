package shipper_test

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/reference/shipper/sink"
	"github.com/shipwreck/shipwreck/reference/wal"
)

func TestStateOfALaterVersionIsRefusedByName(t *testing.T) {
	for name, change := range map[string]func(*testing.T, afero.Fs){
		"entry": func(t *testing.T, root afero.Fs) {
			t.Helper()
			log, err := wal.Open(root, filepath.Join(stateDir, "wal"), wal.Options{})
			require.NoError(t, err)
			_, err = log.Append([]byte{9, 'R'})
			require.NoError(t, err)
			require.NoError(t, log.Close())
		},
		"receipt": func(t *testing.T, root afero.Fs) {
			t.Helper()
			later := binary.LittleEndian.AppendUint32([]byte{9}, crc32.Checksum([]byte{9}, crc32.MakeTable(crc32.Castagnoli)))
			require.NoError(t, afero.WriteFile(root, filepath.Join(stateDir, "file-sink"), later, 0o640))
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "v1"))))
			root := afero.NewBasePathFs(afero.NewOsFs(), dir)
			change(t, root)
			output, err := sink.NewFile(root, "/output", sink.Options{StateDir: stateDir})
			require.NoError(t, err)
			s, err := shipper.Open(root, shipper.Options{StateDir: stateDir, Sink: output, Sources: goldenSources(t, root)})
			if err == nil {
				defer s.Close()
				for busy := true; busy && err == nil; {
					busy, err = s.Step(t.Context())
				}
			}
			require.ErrorContains(t, err, "version 9, but this release reads only version")
			require.NotErrorIs(t, err, shipper.ErrDamaged)
		})
	}
	t.Run("position", func(t *testing.T) {
		for _, source := range goldenSources(t, afero.NewMemMapFs()) {
			require.ErrorContains(t, source.Resume(map[string][]byte{"1": {9}}), "version 9", source.Name())
		}
	})
}
