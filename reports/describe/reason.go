package describe

import (
	"fmt"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// Reason says why a case is inconclusive or unsupported.
func Reason(r *verdict.Reason) string {
	duration := r.For.Round(time.Millisecond)
	switch r.Code {
	case verdict.NeedsFeature:
		return fmt.Sprintf("needs the feature %q", r.Text)
	case verdict.NeedsEncoding:
		return "needs the encoding " + r.Text
	case verdict.NeedsDecodePolicy:
		return fmt.Sprintf("needs the decode policy %q", r.Text)
	case verdict.NeedsClaim:
		return "needs the claim " + r.Text
	case verdict.NeedsCapability:
		return "needs " + capabilities[r.Capability]
	case verdict.NeedsFUSE:
		if r.Capability == "" {
			return "a log's driver runs on the mount, which takes FUSE: " + r.Text
		}
		return fmt.Sprintf("needs %s, which takes FUSE: %s", capabilities[r.Capability], r.Text)
	case verdict.RotatesInsideGlob:
		return "keeps rotated files in the glob"
	case verdict.RotatesOutOfGlob:
		return "rotates files out of the glob"
	case verdict.NeedsOwnLines:
		return "needs lines that are not from the corpus, and it is not set up to ship those as they are"
	case verdict.NeedsBareLines:
		return "needs lines of its own, or unfinished ones, which only a pipeline with no line in its manifest and no change to its records can be judged on"
	case verdict.NeedsOtherNames:
		return "needs files or directories that the manifest's logs and state have no place for"
	case verdict.NotApplicable:
		return notApplicable(r.Misses[0])

	case verdict.CannotRun, verdict.ProtocolBroken, verdict.Violated:
		return r.Text
	case verdict.NotPaused:
		return "the program did not come to a halt after SIGSTOP"
	case verdict.Starved:
		return fmt.Sprintf("the machine was too busy: in %s the program got less than %s", r.Limit.Round(time.Second), duration)
	case verdict.HalfWritten:
		return fmt.Sprintf("the machine was too busy: a record stayed half written for %s longer than was meant, which may have set off a flush timer", duration)
	case verdict.SinkComplained:
		return "records are missing, but the sink could not understand all that it was sent: " + r.Text
	case verdict.CanaryLost:
		return "a line that was to show when it was ready never reached the sink"
	case verdict.RotationFailed:
		return "the command in rotate failed (" + r.Text + "); name a directory that it expects in directories, and a user that it changes to in log_owner; " +
			"if it calls systemctl or signals another program than the shipper, show a stand-in with files"
	case verdict.WroteLate:
		return fmt.Sprintf("the machine was too busy: a write took %s, and may have gone into a log that was long rotated", duration)
	case verdict.NotRepeatable:
		return "the subject is not deterministic: a second run with the same choices did not come to the same crash"
	case verdict.DriverExited:
		return "the driver exited with status 0 before it had answered close"
	case verdict.DriverKilled:
		return "the driver was killed from outside (" + r.Text + "), as by a machine that is short of memory"

	case verdict.NothingOwed:
		return "no record was owed, so nothing was tested"
	case verdict.StepsMissed:
		var each []string
		for _, m := range r.Misses {
			each = append(each, fmt.Sprintf("line %d, %s: %s", m.Line, m.Source, misses[m.Kind]))
		}
		return strings.Join(each, "; ")
	case verdict.Undecided:
		return fmt.Sprintf("porcupine did not decide %d calls within %s", r.Count, duration)
	case verdict.MissedSavedCrash:
		return "the run ended before the saved crash point: the subject has changed since"
	case verdict.TooManyPowerLosses:
		return fmt.Sprintf("only the first %d power losses of a program's run can lose anything", r.Count)
	case verdict.StateOutsideMount:
		if r.Text == "" {
			return "it stored nothing in {{.State}}, and no crash or fault reaches any other place"
		}
		return "it stored nothing in {{.State}}, and no power loss reaches its file " + r.Text
	case verdict.NoOverlap:
		return "no two calls of its clients overlapped"
	case verdict.VariationFailed:
		return "in the search of crash states: " + Reason(r.Cause)
	case verdict.MostlyInconclusive:
		return fmt.Sprintf("%d of %d runs proved nothing: %s", r.Count, r.Of, Reason(r.Cause))
	case verdict.OnlyWhenKilled:
		return "it failed only when it was killed from outside (" + r.Text + "), as by a machine that is short of memory"
	case verdict.OnlyWhenStalled:
		return fmt.Sprintf("it failed only while the machine stalled, for %s on end", duration)
	case verdict.CorpusUnusable:
		return "--corpus needs a pipeline that delivers lines as they are, and a manifest with no line"
	case verdict.ControlFailed:
		return fmt.Sprintf("the control run, %s, failed: %s", control(r.Control), Reason(r.Cause)) + activity(r.Activity)

	case verdict.Died:
		return death(r.Death)
	case verdict.NotBareLines:
		return "the sink got something other than the bare lines: " + r.Text
	case verdict.JoinsLines:
		return "it sent several lines as one record; if it is set up for multiline records, show one in the key line, or give --corpus a log in which each line starts a record"
	case verdict.OtherService:
		return "its requests are for another sink than the manifest's; set sink to " + r.Text
	case verdict.CannotStore:
		return "it sent lines again after the restart, and may have had nowhere to note its position"
	case verdict.NothingArrived:
		return "nothing reached the sink within " + r.Text + "; check the command, the sink and that it reads from the start, or claim a longer startup"
	case verdict.SomeArrived:
		return "some lines of a plain file did not reach the sink within " + r.Text +
			"; check that it reads from the start and keeps following, or claim a longer scan_interval"
	case verdict.NothingAfterRestart:
		return "after the restart, a fresh line did not reach the sink"
	case verdict.RepeatsUnanswered:
		return "it sent lines twice, and closed connections with the answer unread, so its repeats cannot be told from retries"
	case verdict.IgnoredStop:
		return fmt.Sprintf("it was still running %s after SIGTERM", duration)
	}
	return string(r.Code)
}

var capabilities = map[spec.Capability]string{
	spec.PowerLosses:   "power loss",
	spec.DiskFaults:    "disk faults",
	spec.DiskCalls:     "a crash at a call to the disk",
	spec.SinkFaults:    "a sink that it connects to",
	spec.SinkAcks:      "a sink that acknowledges",
	spec.SinkStatuses:  "a sink whose HTTP statuses it sees",
	spec.SinkRedirects: "a sink whose protocol has redirects",
	spec.FramedRecords: "a sink that frames records",
	spec.ExactTiming:   "to act at an exact call of the subject",
	spec.LongWaits:     "a virtual clock for its long wait",
	spec.Trimming:      "a log that trims",
	spec.OwnRotation:   "a manifest with the key rotate",
	spec.Idempotence:   "idempotent producers",
}

var misses = map[history.MissKind]string{
	history.NeverHappened:     "it never happened",
	history.NoSuchCall:        "it never happened",
	history.NoFileToChange:    "no file that may be changed holds that record",
	history.NoTrimmedFile:     "no file is known to hold only trimmed records, with later ones in another",
	history.TooFewCalls:       "the subject did not make that many calls",
	history.TooFewRecords:     "too few records were acknowledged",
	history.EmptyRecord:       "an empty record cannot be found",
	history.LastCommitUnnoted: "the subject has not had two waits, with no fault, to note its last commit",
	history.NothingSent:       "the subject sent nothing during the outage",
	history.NoLargeRequest:    "the subject sent no request that was large enough",
	history.NoDeadLetter:      "the subject made no dead letter",
	history.NotRotated:        "the command neither replaced nor emptied that; check that its rules name it and that it is forced, as by logrotate -f, or leave it out of logs",
	history.NotRotatedAgain:   "its rotation does nothing so soon after the last",
	history.BacklogGone:       "the whole backlog had arrived by then",
	history.InodeNotReused:    "the inode was not reused: the subject holds the old file open, or the filesystem gave out other numbers",
	history.InodeHeldOpen:     "it keeps the old file open, so its inode cannot be reused",
}

func notApplicable(m history.Miss) string {
	switch m.Kind {
	case history.NoSuchCall:
		return "it made no call that this step applies to: " + m.Source
	case history.InodeHeldOpen:
		return misses[m.Kind]
	default:
		return misses[m.Kind] + ": " + m.Source
	}
}

func control(c verdict.Control) string {
	how := "with no faults"
	if c.Restart {
		how = "with a clean restart"
	} else if len(c.Features) > 0 {
		how = "set up for " + strings.Join(c.Features, ", ")
	}
	if c.Mounted {
		return "on the mount " + how
	}
	return how
}

func death(d verdict.Death) string {
	switch d.Cause {
	case verdict.Daemonised:
		return "it went into the background; it must stay in the foreground"
	case verdict.FloodedSink:
		return "it flooded the sink"
	case verdict.TookTooMuchMemory:
		return "it took more than " + d.Status + " of memory; if it needs that, raise the claim max_memory"
	case verdict.FloodedStderr:
		return "it flooded standard error"
	default:
		return "it ended by itself (" + d.Status + "); it must run until it is stopped"
	}
}
