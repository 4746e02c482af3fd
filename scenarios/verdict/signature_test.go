package verdict

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func TestACallIsMaskedWhereItVaries(t *testing.T) {
	for path, want := range map[string]string{
		"/state/wal/000012.wal":    "write:/state/wal/*.wal",
		"/state/head-0-deadbeef":   "write:/state/head-*-*",
		"/logs/old/c.log":          "write:/logs/*",
		"/state/a b#c\n/positions": "write:/state/a*b*c*/positions",
	} {
		assert.Equal(t, want, maskCall(faults.Call{Op: faults.OpWrite, Path: path}))
	}
}

func TestOnlyACrashThatNeedsNoTraitCoversMoreTraits(t *testing.T) {
	signature := func(call string, traits ...string) Signature {
		return Signature{Clause: spec.NoLoss, Crash: Kill, Call: call, Traits: traits}
	}
	assert.True(t, signature("ack").Covers(signature("ack", "truncate")))
	assert.True(t, signature("", "truncate").Covers(signature("", "truncate")))
	assert.False(t, signature("ack").Covers(signature("deliver")))
	assert.False(t, signature("").Covers(signature("", "truncate")))
	assert.False(t, signature("ack", "truncate").Covers(signature("ack")))
	assert.False(t, signature("ack", "truncate").Covers(signature("ack", "copy", "truncate")))
}
