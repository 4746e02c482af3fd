// Package shipper has the two kinds of subject that move lines from files to a sink: one
// follows files as they grow and are rotated, and one empties a spool directory.
//
// They share a workload, which writes and rotates the files, keeps its own account of them, and
// waits for the sink. It sees nothing of the subject but its deliveries, the files that it
// retires and the deleted files that it holds open.
//
// Its names may change from one release to the next.
package shipper

import (
	"cmp"
	"path"
	"slices"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// The kinds.
var (
	Follower = newKind(script.Dialect{Name: "followed files", Settings: settingsWith(followerSettings)},
		func(subj *subject.Subject) bool { return ships(subj) && !subj.SpoolOnly }, followerVerbs, containerVerbs)
	Spooler = newKind(script.Dialect{Name: "a spool directory", Settings: settingsWith(spoolSettings), Complete: setSpool}, ships, spoolVerbs)
)

func newKind(dialect script.Dialect, concerns func(*subject.Subject) bool, own ...play.Verbs[*workload]) *play.Kind {
	return play.NewKind(play.Kind{
		Dialect: dialect, Concerns: concerns, Checker: check.Delivery,
		Features: features, Hazard: hazard, Episodes: episodes, Fit: fit, Unsupported: unsupported,
	}, newWorkload, append(own, sharedVerbs, sinkVerbs, processVerbs)...)
}

func setSpool(s *script.Script) error {
	s.Setup.Spool = true
	return nil
}

func ships(subj *subject.Subject) bool {
	if subj.Program != nil {
		return !subj.Program.Log
	}
	return subj.OpenShipper != nil
}

func open(subj *subject.Subject, env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
	return subj.OpenShipper(env, setup, sink)
}

// fit widens the glob for a subject that reads only what it matches, and gives a pipeline its names and lines.
func fit(s *script.Script, subj *subject.Subject) *script.Script {
	if subj.Rotated == subject.Inside {
		s = cmp.Or(keepingRotated(s), s)
	}
	if p := subj.Pipeline(); p != nil && s.Inputs == nil {
		s, _ = fitPipeline(s, p) // The case is then unsupported.
	}
	return s
}

func unsupported(s *script.Script, subj *subject.Subject) *verdict.Reason {
	lacks := func(offered []string, name string) bool {
		return name != "" && len(offered) > 0 && !slices.Contains(offered, name)
	}
	switch {
	case subj.Program == nil && !subj.SeesStatuses && slices.Contains(s.Capabilities(), spec.SinkStatuses):
		// It could not tell a limit or a redirect from an outage.
		return &verdict.Reason{Code: verdict.NeedsCapability, Capability: spec.SinkStatuses}
	case subj.Program == nil && !subj.Claims.SkipsHoles && s.Uses(sparseOption):
		// Nothing could stop it from making room for the whole file, in the harness's own process.
		return &verdict.Reason{Code: verdict.NeedsClaim, Text: string(spec.ClaimSkipsHoles)}
	case subj.Claims.SendTimeout == 0 && slices.ContainsFunc(s.Steps, hangs):
		// No wait would be long enough to show that it has no timeout.
		return &verdict.Reason{Code: verdict.NeedsClaim, Text: string(spec.ClaimSendTimeout)}
	case subj.Claims.DeadLetters == "" && s.Has("await-dead-letters"):
		return &verdict.Reason{Code: verdict.NeedsClaim, Text: string(spec.ClaimDeadLetters)}
	case !subj.Claims.OutlivesStderr && s.Has("close-stderr"):
		// To die of SIGPIPE is what a program does unless it takes care.
		return &verdict.Reason{Code: verdict.NeedsClaim, Text: string(spec.ClaimOutlivesStderr)}
	case lacks(subj.Encodings, s.Setup.Encoding):
		return &verdict.Reason{Code: verdict.NeedsEncoding, Text: s.Setup.Encoding}
	case lacks(subj.Decodes, s.Setup.Decode):
		return &verdict.Reason{Code: verdict.NeedsDecodePolicy, Text: s.Setup.Decode}
	case subj.Rotated == subject.Outside && rotatesInsideGlob(s):
		return &verdict.Reason{Code: verdict.RotatesInsideGlob}
	case subj.Rotated == subject.Inside && keepingRotated(s) == nil:
		return &verdict.Reason{Code: verdict.RotatesOutOfGlob}
	case s.Rotates() && !subj.Pipeline().Rotates():
		return &verdict.Reason{Code: verdict.NeedsCapability, Capability: spec.OwnRotation}
	default:
		return unsupportedByPipeline(s, subj)
	}
}

type workload struct {
	*play.Interpreter
	host play.ShipperHost

	everUp, paused        bool
	syncsEachStep, framed bool
	// restored says that it goes on from an account, and does none of the script's steps.
	restored bool
	// outage is the step that has the sink take nothing, or nil.
	outage *script.Step
	// backlog is the path whose lines the next step is to interrupt.
	backlog string
	// sawDeadLetter says that a refused record has been found among the dead letters.
	sawDeadLetter bool

	tree
	content
	// mapped are the files that have had a memory map.
	mapped   []*file
	flooding *script.Step
	// flooded counts the lines of floods, and bytes all that went into files.
	flooded, bytes int
	// rotations counts the steps rotate.
	rotations int
}

func newWorkload(r *play.Interpreter) *workload {
	w := &workload{Interpreter: r, host: r.World.HostShipper(open), syncsEachStep: r.WriterSyncs || syncsEachStep(r.Script), framed: framed(r.Script)}
	w.names, w.dirs = map[string]*file{}, map[string]bool{}
	for _, in := range r.Script.Inputs {
		for dir := in.Dir; dir != "."; dir = path.Dir(dir) {
			w.dirs[dir] = true
		}
	}
	w.partials = map[[2]string][]byte{}
	if r.World.Machine == nil && ReusesInodes(r.Script) {
		w.kept = map[uint64]afero.File{}
	}
	return w
}

func (w *workload) Close() {
	for _, f := range w.files {
		_ = f.closeWriter() // The run is over, so nothing depends on it.
	}
	for inode := range w.kept {
		w.releaseInode(inode)
	}
}
