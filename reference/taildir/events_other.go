//go:build !linux

package taildir

import (
	"context"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

// An eventQueue reports nothing outside Linux.
type eventQueue struct{}

func openEventQueue(afero.Fs) *eventQueue { return nil }

func (*eventQueue) watch(string)                               {}
func (*eventQueue) watchLocal(string, bool) watchResult        { return unwatchable }
func (*eventQueue) watchFile(string, identity.Key) watchResult { return unwatchable }
func (*eventQueue) watchMounts() watchResult                   { return unwatchable }
func (*eventQueue) spareWatches() int                          { return 0 }
func (*eventQueue) watchesEveryName(string) bool               { return false }
func (*eventQueue) drain(map[string]pathEvents, uint64) bool   { return false }
func (*eventQueue) await(context.Context) bool                 { return false }
func (*eventQueue) close()                                     {}
