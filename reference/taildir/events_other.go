//go:build !linux

package taildir

import "github.com/spf13/afero"

// An eventQueue reports nothing outside Linux.
type eventQueue struct{}

func openEventQueue(afero.Fs) *eventQueue { return nil }

func (*eventQueue) watch(string)                        {}
func (*eventQueue) drain(map[string]pathEvents, uint64) {}
func (*eventQueue) close()                              {}
