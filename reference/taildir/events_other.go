//go:build !linux

package taildir

import (
	"context"

	"github.com/spf13/afero"
)

// An eventQueue reports nothing outside Linux.
type eventQueue struct{}

func openEventQueue(afero.Fs) *eventQueue { return nil }

func (*eventQueue) watch(string)                        {}
func (*eventQueue) drain(map[string]pathEvents, uint64) {}
func (*eventQueue) await(context.Context) bool          { return false }
func (*eventQueue) close()                              {}
