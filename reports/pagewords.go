package reports

import (
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

var verdictMeanings = map[spec.Verdict]string{
	spec.Pass:         "Nothing that is checked went wrong.",
	spec.Fail:         "Something went wrong that the subject promises will not.",
	spec.Limit:        "Something went wrong, but the subject never promised otherwise.",
	spec.Inconclusive: "The run proved nothing either way.",
	spec.Unsupported:  "The scenario needs something that the subject or the machine lacks.",
}

// A clause is named for what should hold, so beside "fail" its name says the opposite of what
// happened. The page leads with what happened.
type clauseWords struct {
	// Short fits a cell, and Happened is a heading.
	Short    string `json:"short"`
	Happened string `json:"happened"`
	Promise  string `json:"promise"`
}

var violationWords = map[spec.Clause][2]string{
	spec.NoLoss:       {"lost", "Records were lost"},
	spec.Intact:       {"mangled", "Records were mangled"},
	spec.NoRepeat:     {"repeated", "Records were repeated with no crash"},
	spec.ExactlyOnce:  {"repeated", "Records were repeated after a fault"},
	spec.Linearizable: {"out of order", "Records or answers were out of order"},
	spec.Atomic:       {"half done", "A batch or an update was half done"},
	spec.Live:         {"stalled", "It stalled, died or failed for no reason"},
	spec.Detects:      {"hid damage", "Damage to stored data went unreported"},
	spec.Retires:      {"marked wrongly", "A file was marked done too soon, or never"},
	spec.Releases:     {"leaked", "Deleted files or expired records were kept"},
}

func wordsOfClauses() map[spec.Clause]clauseWords {
	all := map[spec.Clause]clauseWords{}
	for clause, words := range violationWords {
		all[clause] = clauseWords{words[0], words[1], clause.Meaning()}
	}
	return all
}

// claimPromises each complete "the subject does not promise …".
var claimPromises = map[spec.Claim]string{
	spec.ClaimDelivery:           "a stronger guarantee of delivery",
	spec.ClaimMaxRepeats:         "a bound on repeats as low as this",
	spec.ClaimPowerLoss:          "anything after a power loss",
	spec.ClaimOrdered:            "to keep a file's lines in order",
	spec.ClaimRotateGrace:        "to go on reading a rotated file for this long",
	spec.ClaimFindsRotated:       "to find files that were rotated while it was down",
	spec.ClaimFindsCopies:        "to finish a truncated or removed file from its rotated copy",
	spec.ClaimFindsMissed:        "to ship a file that was made and rotated away while it was down",
	spec.ClaimShipsEqualFiles:    "to ship all of a file that starts as another does",
	spec.ClaimShipsLastLine:      "to ship a last line that has no line feed",
	spec.ClaimReadsInPlace:       "to finish spooled files that are still being written",
	spec.ClaimBuffers:            "to keep reading while the receiver is down",
	spec.ClaimKeepsRefused:       "to keep records that the receiver refuses",
	spec.ClaimReadsRemoved:       "to go on reading a removed file that is still being written",
	spec.ClaimReadsPreallocated:  "to read files that start as NULs and are filled in",
	spec.ClaimSkipsHoles:         "to skip the holes of a sparse file",
	spec.ClaimHoldsFiles:         "to keep files open while its buffer is full",
	spec.ClaimRepairsState:       "to recover from damage to its own state",
	spec.ClaimSendTimeout:        "to give up on a connection that hangs",
	spec.ClaimBudgetsDescriptors: "to follow more files than it can have open",
	spec.ClaimDeadLetters:        "to keep aside records that the receiver never takes",
	spec.ClaimOutlivesStderr:     "to go on when nothing reads its standard error",
	spec.ClaimSplitsBatches:      "to keep an interrupted batch whole",
	spec.ClaimKeepsExpired:       "to drop expired records",
}

func needsText(claims []spec.Claim) string {
	var promises []string
	for _, claim := range claims {
		promise, known := claimPromises[claim]
		if !known {
			promise = "this"
		}
		promises = append(promises, promise+" (the claim "+string(claim)+")")
	}
	if len(promises) == 0 {
		return ""
	}
	return clipped("The subject does not promise " + strings.Join(promises, ", nor ") + ".")
}

// fateText completes "1 line …" or "2 lines …" for a wrong record, with "its" or "their".
func fateText(r spec.BadRecord, its string) string {
	switch r.Fate {
	case spec.RecordLost:
		if r.Line == "" {
			return "could not be read back"
		}
		return "never arrived"
	case spec.RecordRepeated:
		return "arrived more than once"
	case spec.RecordSplit:
		return "arrived in pieces"
	case spec.RecordMangled:
		return "arrived with bytes that were never written that way"
	case spec.RecordStray:
		return "arrived, and should not have been shipped"
	case spec.RecordCut:
		if len(r.Arrived) == 1 && strings.HasPrefix(r.Written, r.Arrived[0]) {
			return "arrived without " + its + " end"
		}
		if len(r.Arrived) == 1 && strings.HasSuffix(r.Written, r.Arrived[0]) {
			return "arrived without " + its + " beginning"
		}
		return "arrived only in part"
	default:
		return "went wrong: " + string(r.Fate)
	}
}

func crashStatesText(n int, ofWhat string) string {
	if n == 0 {
		return "no crashes were added to " + ofWhat
	}
	return plural(n, "crash state") + " checked"
}

var worldTexts = map[string]string{spec.WorldSimulated: "on a simulated disk, with a virtual clock", spec.WorldProcess: "as a real program"}
