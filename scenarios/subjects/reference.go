package subjects

import (
	"context"
	"errors"
	"os"
	"path"
	"regexp"
	"time"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/reference/spooldir"
	"github.com/shipwreck/shipwreck/reference/taildir"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// Small segments and batches make a short scenario roll, snapshot and trim.
const (
	segmentBytes = 1 << 10
	batchRecords = 4
)

// Reference returns the reference shipper, log, broker and flow repository, which
// make every claim.
func Reference() *subject.Subject {
	return &subject.Subject{
		Name:    "reference",
		Summary: "The reference shipper, write-ahead log, broker and flow repository, on the simulated disk.",
		Claims: spec.Claims{
			Delivery: spec.ExactlyOnceDelivery, PowerLoss: true, Ordered: true,
			RotateGrace: 24 * time.Hour, FindsRotated: true, FindsCopies: true, FindsMissed: true, Buffers: true,
			ShipsEqualFiles: true, ShipsLastLine: true, ReadsInPlace: true, SkipsHoles: true, KeepsRefused: true,
			ReadsRemoved: true, ReadsPreallocated: true, HoldsFiles: true, RepairsState: true,
			RenewsGrace: true, FindsEmpty: true, DrainsRemoved: true, RereadsRotated: true, OutlivesStderr: true,
			SendTimeout: 30 * time.Second, BudgetsDescriptors: true, DeadLetters: "refused/*.record",
			MaxLine:    spec.MaxLine{Bytes: 1 << 20, Then: spec.Split},
			Normalises: []spec.Normalisation{spec.DropsCR, spec.DropsBOM, spec.DropsNUL},
		},
		Features:     spec.Features(),
		SeesStatuses: true,
		OpenShipper:  openShipper,
		OpenLog:      openLog,
		OpenBroker:   openBroker,
		OpenQueues:   openQueues,
	}
}

func openShipper(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
	source, err := openSource(env, setup)
	if err != nil {
		return nil, err
	}
	return shipWith(env, setup, source, sink)
}

// shipWith reports a damaged state even if it has salvaged it. The next start then finds it sound.
func shipWith(env subject.Env, setup spec.Setup, source feed.Source, sink subject.Sink) (subject.Shipper, error) {
	options := shipper.Options{
		StateDir: env.State, Sources: []feed.Source{source}, Sink: httpAdapter{sink},
		Now: env.Now, Rand: env.Rand, SegmentBytes: segmentBytes, MaxBuffer: int64(setup.Buffer),
	}
	s, err := shipper.Open(env.FS, options)
	if setup.Salvage && errors.Is(err, shipper.ErrDamaged) {
		_, failure := shipper.Salvage(env.FS, options)
		err = errors.Join(err, failure, source.Close())
	}
	return shipperAdapter{s}, err
}

var retirements = map[string]spooldir.Policy{"delete": spooldir.Delete, "track": spooldir.Track}

func openSource(env subject.Env, setup spec.Setup) (feed.Source, error) {
	format := taildir.Format{Encoding: setup.Encoding, Decode: taildir.DecodePolicy(setup.Decode), MaxLine: setup.MaxLine, CRI: setup.CRI, Docker: setup.Docker}
	if setup.Multiline != "" {
		var err error
		if format.Multiline, err = regexp.Compile(setup.Multiline); err != nil {
			return nil, err
		}
	}
	if setup.Spool {
		return spooldir.New(env.FS, spooldir.Options{
			Dir: env.Logs, Format: format, Retire: retirements[setup.Retire], BatchRecords: batchRecords, Now: env.Now, Rand: env.Rand,
		})
	}
	return taildir.New(env.FS, taildir.Options{
		Groups: []taildir.Group{{Name: "logs", Glob: path.Join(env.Logs, setup.Glob)}},
		Format: format, SkipToEnd: setup.SkipToEnd, BatchRecords: batchRecords, Now: env.Now,
	})
}

type shipperAdapter struct{ *shipper.Shipper }

func (s shipperAdapter) Step() (bool, error) { return s.Shipper.Step(context.Background()) }

// Reload has nothing to do, since the shipper notices rotations by itself.
func (shipperAdapter) Reload(os.Signal) error { return nil }
