package shipper

// A record that the sink can never take is owed to the dead letters of a subject that claims
// them. The claim names the files, since a copy in a buffer that is yet to be trimmed proves nothing.

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// awaitDeadLetters lets the subject give up on the records that have been refused so far. It
// judges nothing, since no claim says how long that may take.
func (w *workload) awaitDeadLetters(s *script.Step) error {
	if !w.Up() || w.paused {
		return play.ErrNotRunning
	}
	w.Expect(s, func() bool {
		if !w.sawDeadLetter && !w.Missed(history.NoDeadLetter) {
			w.Miss(s, history.NoDeadLetter)
		}
		return true
	})
	return w.untilKept()
}

func (w *workload) untilKept() error {
	if len(w.turnedAway(false)) == 0 {
		return nil
	}
	return w.until(w.World.Pace().Patience, func() bool {
		// A running subject may move its files under a reader. The last look reports errors.
		unkept, _ := w.unkept(w.turnedAway(false))
		return len(unkept) == 0
	})
}

// noteUnkept comes after the last stop, at which a subject may still write its letters out.
func (w *workload) noteUnkept() error {
	unkept, err := w.unkept(w.turnedAway(true))
	if err != nil {
		return fmt.Errorf("reading the subject's dead letters: %w", err)
	}
	if len(unkept) > 0 {
		w.Recorder.Record(history.Event{Kind: history.Unkept, Records: unkept})
	}
	return nil
}

// turnedAway lists the records that the sink refused for their own sake, or also those that it
// rejected with them, and has not taken. It is empty for a subject that claims no dead letters.
func (w *workload) turnedAway(alsoRejected bool) (records [][]byte) {
	if w.Recorder.Claims().DeadLetters == "" {
		return nil
	}
	// Backwards, so that each record meets the deliveries that came after it.
	events, taken := w.Recorder.History(), map[string]bool{}
	for i := len(events) - 1; i >= 0; i-- {
		switch e := &events[i]; e.Kind {
		case history.Discarded, history.Rejected:
			if e.Kind == history.Discarded && e.Offset > 0 || e.Kind == history.Rejected && alsoRejected {
				for _, record := range slices.Backward(e.Records) {
					if !taken[string(record)] {
						records = append(records, record)
					}
				}
			}
		case history.Delivered:
			taken[string(e.Data)] = true
		case history.StateDamaged, history.StateBlanked, history.StateRemoved:
			// The step may have destroyed the earlier letters.
			i = 0
		default:
		}
	}
	slices.Reverse(records)
	return records
}

// unkept lists those of the records that no dead letter holds.
func (w *workload) unkept(records [][]byte) ([][]byte, error) {
	if len(records) == 0 {
		return nil, nil
	}
	files, dir := w.host.StateFiles()
	glob, barred := w.Recorder.Claims().DeadLetters, len(records)
	err := afero.Walk(files, dir, func(name string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() && namesLetters(glob, strings.TrimPrefix(name, dir+"/")) {
			var letters []byte
			letters, err = readLetters(files, name)
			records = withoutThoseIn(letters, records)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	w.sawDeadLetter = w.sawDeadLetter || len(records) < barred
	return records, err
}

// namesLetters lets a directory stand for all that is in it.
func namesLetters(glob, name string) bool {
	return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name)
}

// readLetters inflates a file in gzip's format, as far as it is sound.
func readLetters(files afero.Fs, name string) ([]byte, error) {
	// That leaves room for the escapes and the framing of all that a scenario can write.
	const most = 2 * script.MaxBytes
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, most))
	if archive, notGzip := gzip.NewReader(bytes.NewReader(data)); notGzip == nil {
		data, _ = io.ReadAll(io.LimitReader(archive, most)) // What is past the damage is not kept.
	}
	return data, err
}

var jsonEscapes = regexp.MustCompile(`(\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+`)

// withoutThoseIn drops the records whose text is in the letters, as it is or with JSON's escapes.
// The white space around a record may belong to the framing of a request.
func withoutThoseIn(letters []byte, records [][]byte) [][]byte {
	unescaped := jsonEscapes.ReplaceAllFunc(letters, func(escapes []byte) []byte {
		var text string
		_ = json.Unmarshal(slices.Concat([]byte(`"`), escapes, []byte(`"`)), &text) // The pattern allows nothing invalid.
		return []byte(text)
	})
	return slices.DeleteFunc(records, func(record []byte) bool {
		text := bytes.TrimSpace(record)
		return bytes.Contains(letters, text) || bytes.Contains(unescaped, text)
	})
}
