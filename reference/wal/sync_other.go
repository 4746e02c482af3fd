//go:build !linux

package wal

import "github.com/spf13/afero"

// syncData is a full sync: on macOS nothing less empties the drive's cache.
func syncData(file afero.File) error { return file.Sync() }
