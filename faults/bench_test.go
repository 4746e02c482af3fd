package faults_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
)

var record = bytes.Repeat([]byte("r"), 200)

// BenchmarkImage holds the pending changes fixed while the disk grows.
func BenchmarkImage(b *testing.B) {
	for _, files := range []int{10, 1000} {
		b.Run(fmt.Sprintf("files=%d", files), func(b *testing.B) {
			disk := faults.New(faults.Options{})
			p := disk.Process(faults.ProcessOptions{})
			contents := bytes.Repeat(record, 500)
			for i := range files {
				require.NoError(b, afero.WriteFile(p, fmt.Sprint(i), contents, 0o644))
			}
			disk.Sync()
			f, err := p.OpenFile("0", os.O_WRONLY|os.O_APPEND, 0)
			require.NoError(b, err)
			require.NoError(b, errors.Join(second(f.Write(record)), second(f.Write(record)), p.Rename("1", "renamed")))
			crash := disk.Crash()
			b.ReportAllocs()
			for seed := uint64(0); b.Loop(); seed++ {
				crash.AfterKill(faults.Options{Choices: faults.NewChoices(faults.Seeded(seed))}).PowerLoss()
			}
		})
	}
}

// BenchmarkRun is one case of a sweep: a new disk, twenty synced appends, a few
// listings and a power loss.
func BenchmarkRun(b *testing.B) {
	b.ReportAllocs()
	for seed := uint64(0); b.Loop(); seed++ {
		disk := faults.New(faults.Options{Choices: faults.NewChoices(faults.Seeded(seed))})
		p := disk.Process(faults.ProcessOptions{})
		f, err := p.Create("/wal")
		for i := 0; err == nil && i < 20; i++ {
			err = errors.Join(f.Sync(), second(f.Write(record)), second(p.Stat("/wal")))
			if i%4 == 0 {
				err = errors.Join(err, second(afero.ReadDir(p, "/")), syncPath(p, "/"))
			}
		}
		if err != nil {
			b.Fatal(err)
		}
		disk.PowerLoss()
	}
}
