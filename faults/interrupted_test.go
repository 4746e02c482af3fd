package faults_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/faults"
)

func TestAKillCanEndAWriteBetweenPages(t *testing.T) {
	r := newRig(t, faults.Options{})
	r.given("f=a")
	r.append("g", "pending")
	r.append("f", strings.Repeat("b", 4095))
	assert.Empty(t, r.disk.Crash().Interrupted(), "it fills one page")

	r.append("f", strings.Repeat("c", 9000))
	var left []string
	for _, state := range r.disk.Crash().Interrupted() {
		left = append(left, sketch(state.List()))
	}
	assert.Equal(t, []string{"f=ab*4095,c*8192 g=pending", "f=ab*4095,c*4096 g=pending"}, left)

	r.ok(r.fs.Remove("g"))
	assert.Empty(t, r.disk.Crash().Interrupted(), "the write is over")
}
