// Package spooldir models the SpoolDirectorySource of Apache Flume 1.9 and 1.6,
// faults included. It shows that the harness finds known weaknesses. It holds none
// of Flume's code, and its results are no verdict on Flume.
//
// The model reads one file at a time, oldest first, as UTF-8 that it cuts into
// lines of UTF-16 units. One tracker holds that file's path and offset. Most errors
// are fatal: they halt the source until it is restarted.
//
// Its names may change from one release to the next.
package spooldir

import (
	"cmp"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// smallBatch stands in for the default of 100, so that a short scenario spans batches.
const smallBatch = 4

// The original's defaults.
const (
	completedSuffix = ".COMPLETED"
	defaultMaxLine  = 2048
	pollDelay       = 500 * time.Millisecond
	minBackoff      = 250 * time.Millisecond
	maxBackoff      = 4 * time.Second
)

// A release is what sets one version apart from another.
type release struct {
	// surrogates: a character above U+FFFF can be read.
	surrogates bool
	// emptyEvent: a file with nothing to read gives one empty record.
	emptyEvent bool
}

var (
	flume16 = release{}
	flume19 = release{surrogates: true, emptyEvent: true}
)

type config struct {
	release
	batchSize int
	// maxLine counts UTF-16 units.
	maxLine int
	// retire and decode are as in [spec.Setup].
	retire, decode string
}

// Subject returns the model of Flume 1.9.
func Subject() *subject.Subject {
	s := flume19.subject("classic/spooldir", "A model of Flume 1.9's SpoolDirectorySource, with its known weaknesses.")
	// Leaving a finished file in place came with 1.9.
	s.Features = append(s.Features, spec.FeatureRetire)
	return s
}

// Subject16 returns the model of Flume 1.6.
func Subject16() *subject.Subject {
	return flume16.subject("classic/spooldir-1.6", "A model of Flume 1.6's SpoolDirectorySource, which takes an emoji for the end of the file.")
}

// subject claims what the original promises: every line at least once, in order.
func (r release) subject(name, summary string) *subject.Subject {
	return &subject.Subject{
		Name: name, Summary: summary, SpoolOnly: true,
		Claims: spec.Claims{
			Delivery: spec.AtLeastOnce, Ordered: true, RetryInterval: maxBackoff,
			MaxLine: spec.MaxLine{Bytes: defaultMaxLine, Then: spec.Split},
		},
		Features: []spec.Feature{spec.FeatureSpool, spec.FeatureDecode, spec.FeatureMaxLine},
		OpenShipper: func(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
			return start(env, sink, config{
				release: r, batchSize: smallBatch, maxLine: cmp.Or(setup.MaxLine, defaultMaxLine),
				retire: setup.Retire, decode: setup.Decode,
			})
		},
	}
}
