//go:build !linux

package program

func (family) usage() (Usage, bool) { return Usage{}, false }
