//go:build !linux

package process

func (family) usage() (Usage, bool) { return Usage{}, false }
