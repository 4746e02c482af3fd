package program

import (
	"time"

	"github.com/shipwreck/shipwreck/scenarios/kinds/shipper"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// RoughLength is how long a program may take over a script, well enough to tell which to begin first.
func RoughLength(s *script.Script) time.Duration {
	const perLine, perFile, perStep, perTimer = time.Millisecond / 2, 20 * time.Millisecond, 100 * time.Millisecond, 10 * time.Second
	length := time.Duration(shipper.Bulk(s))*perLine + time.Duration(len(s.Steps))*perStep
	for i := range s.Steps {
		switch step := &s.Steps[i]; {
		case step.Is("write-each"):
			length += time.Duration(step.Count) * perFile
		case step.At != "" || step.Is("powerloss") || step.Is("create") || shipper.CutsShort(step):
			// It may be played again, or have the program wait for a writer.
			length += perTimer
		case step.Is("sink"):
			length += time.Second
		case step.Is("wait") || step.Is("linger"):
			length += step.Duration
		}
	}
	return length
}
