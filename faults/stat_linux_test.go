package faults_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/faults"
)

func TestEveryChangeToAnInodeMovesItsChangeTime(t *testing.T) {
	past := time.Unix(5, 0)
	for name, test := range map[string]struct {
		change func(*rig)
		edits  bool
	}{
		"write":        {func(r *rig) { r.append("f", "b") }, true},
		"truncate":     {func(r *rig) { r.truncate("f", 0) }, true},
		"chmod":        {change: func(r *rig) { r.ok(r.fs.Chmod("f", 0o600)) }},
		"link":         {change: func(r *rig) { r.ok(r.fs.Link("f", "h")) }},
		"unlink":       {change: func(r *rig) { r.ok(r.fs.Remove("twin")) }},
		"rename":       {change: func(r *rig) { r.ok(r.fs.Rename("twin", "h")) }},
		"rename over":  {change: func(r *rig) { r.ok(r.fs.Rename("g", "twin")) }},
		"utimes":       {change: func(r *rig) { r.ok(r.fs.Chtimes("f", past, past)) }},
		"access alone": {change: func(r *rig) { r.ok(r.fs.Chtimes("f", past, time.Time{})) }},
	} {
		t.Run(name, func(t *testing.T) {
			now := time.Unix(1000, 0)
			r := newRig(t, faults.Options{Now: func() time.Time { return now }})
			r.given("f=a", "g=")
			r.ok(r.fs.Link("f", "twin"))
			r.ok(r.fs.Chtimes("f", past, past))
			r.disk.Sync()

			now = now.Add(time.Second)
			test.change(r)
			for range 2 {
				assert.Equal(t, now.UnixNano(), sys(r.stat("f")).Ctim.Nano())
				assert.Equal(t, test.edits, !r.stat("f").ModTime().Equal(past))
				r.disk.PowerLoss()
				r.restart()
			}
		})
	}
}
