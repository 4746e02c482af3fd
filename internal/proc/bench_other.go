//go:build !linux

package proc

func (family) usage() (Usage, bool) { return Usage{}, false }
