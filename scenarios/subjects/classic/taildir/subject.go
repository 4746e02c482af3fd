// Package taildir is a model of the TaildirSource of Apache Flume 1.9, faults
// included. It shows that the harness finds known weaknesses. It holds none of
// Flume's code, and its results are no verdict on Flume.
//
// The model knows a file by inode and path, keeps offsets in memory, and writes
// them out on a timer. The original's three threads take turns here, between
// batches, so races among them are not modelled.
//
// Its names may change from one release to the next.
package taildir

import (
	"time"

	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// batchSize is 100 by default. Four lets a short scenario span batches.
const batchSize = 4

// The original's default timers.
const (
	firstPositionWrite = 5 * time.Second
	positionInterval   = 3 * time.Second
	idleTimeout        = 2 * time.Minute
	idleCheckInterval  = 5 * time.Second
	// A sleep starts at minSleep, and grows to maxSleep: by addition from poll to
	// poll, and by doubling from refusal to refusal.
	minSleep = time.Second
	maxSleep = 5 * time.Second
)

// Subject returns the model. It claims what the original promises: every line at
// least once and in order, also when files rotate.
func Subject() *subject.Subject {
	return &subject.Subject{
		Name:    "classic/taildir",
		Summary: "A model of Flume 1.9's TaildirSource, with its known weaknesses.",
		Claims: spec.Claims{
			Delivery: spec.AtLeastOnce, Ordered: true,
			ScanInterval: maxSleep, RetryInterval: maxSleep,
			RotateGrace: idleTimeout, FindsRotated: true,
			Normalises: []spec.Normalisation{spec.DropsCR},
		},
		Features:    []spec.Feature{spec.FeatureSkipToEnd},
		OpenShipper: start,
	}
}
