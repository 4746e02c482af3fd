//go:build !linux

package durable

import "github.com/spf13/afero"

// SyncData is a full sync: on macOS nothing less empties the drive's cache.
func SyncData(file afero.File) error { return file.Sync() }
