//go:build !linux

package wal

import (
	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
)

func writeData(file afero.File, data []byte, position int64) error {
	return durable.WriteAt(file, data, position)
}
