//go:build !linux

package taildir

import (
	"context"

	"github.com/spf13/afero"
)

// An eventQueue reports nothing outside Linux.
type eventQueue struct{}

func openEventQueue(afero.Fs) *eventQueue { return nil }

func (*eventQueue) watch(string)                             {}
func (*eventQueue) watchLocal(string, bool) watchResult      { return unwatchable }
func (*eventQueue) watchesEveryName(string) bool             { return false }
func (*eventQueue) drain(map[string]pathEvents, uint64) bool { return false }
func (*eventQueue) await(context.Context) bool               { return false }
func (*eventQueue) close()                                   {}
