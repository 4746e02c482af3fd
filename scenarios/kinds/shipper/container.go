package shipper

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// fragmentBytes is where containerd and Docker cut a message.
const fragmentBytes = 16 << 10

var (
	moreOption  = script.Flag("more")
	attrsOption = script.Flag("attrs")
	realOption  = script.Number("real", 1, script.MaxBytes)
	tornOption  = script.Number("torn", -script.MaxBytes, script.MaxBytes)
	timeOption  = &script.Option{Name: "time", Read: readTime}

	streams     = []string{"stdout", "stderr"}
	startsGroup = regexp.MustCompile(multilineStart)
)

var containerVerbs = play.Verbs[*workload]{
	"cri": {Do: (*workload).writeCRI, Verb: script.Verb{
		Usage: `PATH stdout|stderr P|F "TEXT"`, Read: readCRI, Check: checkCRI, Writes: containerVolume, Instant: true,
		Options: []*script.Option{script.Size, realOption, emojiOption, moreOption, timeOption, attrsOption, firstOption, tornOption},
	}},
}

func isContainer(setup spec.Setup) bool { return setup.CRI || setup.Docker }

func readCRI(a *script.Args, s *script.Step) {
	s.Path, s.To, s.Word, s.Text = a.Path(), a.OneOf("stream", streams...), a.OneOf("tag", "P", "F"), a.Text()
}

func readTime(a *script.Args, s *script.Step, value script.Word) {
	if _, err := time.Parse(time.RFC3339Nano, value.Text); err != nil {
		a.Fail(fmt.Errorf("%.80q is not a time of the form 2026-01-31T10:00:00.5+01:00", value.Text))
	}
	s.Names = []string{value.Text}
}

func checkCRI(s *script.Script, i int) error {
	switch step := &s.Steps[i]; {
	case step.Given(moreOption) && (step.Word != "F" || s.Setup.Multiline == ""):
		return errors.New("more is for a line with the tag F, in a scenario whose framing is also multiline")
	case step.Given(attrsOption) && !s.Setup.Docker:
		return errors.New("attrs needs the line: framing docker")
	case step.Given(tornOption) && (step.Word != "F" || s.Setup.Multiline != "" || messageSize(step) >= fragmentBytes):
		return errors.New("torn= is for a message of one line with the tag F, in a scenario whose framing is not multiline")
	default:
		return nil
	}
}

// messageSize is the most text that a cri step writes, in either world.
func messageSize(s *script.Step) int {
	return max(len(s.Text), s.Number(script.Size), s.Number(realOption))
}

func containerVolume(s *script.Step) (lines, bytes int) {
	lines = messageSize(s) / fragmentBytes
	return lines, lines*script.UsualRecord + messageSize(s)
}

// leavesMessage reports whether a step is a container's line that a later one is to continue.
func leavesMessage(s *script.Step) bool { return s.Is("cri") && (s.Word == "P" || s.Given(moreOption)) }

func (w *workload) writeCRI(s *script.Step) error {
	if !isContainer(w.Script.Setup) {
		return play.Inapplicable("the scenario lacks the line: framing cri")
	}
	if strings.Contains(s.Text, "\n") {
		return play.Inapplicable("a runtime ends a message at each line feed")
	}
	f, name, err := w.writable(s)
	if err != nil {
		return err
	}
	if len(f.held.data) > 0 && (w.Script.Setup.Multiline != "" || s.Given(tornOption)) {
		return play.Inapplicablef("a write to %s is not finished", s.Path)
	}
	text := play.Fill([]byte(s.Text), 0, w.size(s), w.Current(), s.Given(emojiOption))
	if s.Given(tornOption) {
		err = w.appendTorn(f, s, text)
	} else {
		err = w.appendFragments(&f.held, s, text)
	}
	if err != nil {
		return err
	}
	f.fragmentsFrom = s.Path
	return w.release(history.Wrote, f, name, s)
}

// appendTorn adds a line behind the start of another, as a runtime does that was killed in
// mid-write. No reader can part the two, so the history is told that neither is owed.
func (w *workload) appendTorn(f *file, s *script.Step, text []byte) error {
	if _, begun := w.partials[[2]string{s.Path, s.To}]; begun {
		return play.Inapplicablef("a message on %s is not finished", s.To)
	}
	line, message := w.wrap(nil, s, text, true)
	n := s.Number(tornOption)
	if n < 0 {
		n += len(line)
	}
	f.held.data = slices.Concat(line[:max(0, min(n, len(line)-1))], line)
	w.Recorder.Record(history.Event{Kind: history.Unfinished, File: f.id, Name: s.Path, Data: f.held.data, Text: string(message)})
	return nil
}

// appendMessages adds a record as a container writes it to stdout, a message for each line.
func (w *workload) appendMessages(p *payload, path string, record []byte) error {
	for line := range bytes.Lines(record) {
		s := &script.Step{Path: path, To: "stdout", Word: "F"}
		text, more := bytes.CutSuffix(line, []byte("\n"))
		if more && w.Script.Setup.Multiline != "" {
			s.Set(moreOption, 0)
		}
		if err := w.appendFragments(p, s, text); err != nil {
			return err
		}
	}
	return nil
}

// appendFragments adds the lines of a cri step with this text, and the records that they complete.
func (w *workload) appendFragments(p *payload, s *script.Step, text []byte) error {
	setup, key, last := &w.Script.Setup, [2]string{s.Path, s.To}, s.Word == "F"
	record := w.partials[key]
	// What comes before the message is the lines of a multiline record, each with its LF.
	earlier := bytes.LastIndexByte(record, '\n') + 1
	starts := last && startsGroup.Match(slices.Concat(record[earlier:min(earlier+1, len(record))], text[:min(1, len(text))]))
	if setup.Multiline != "" && last && !starts && earlier == 0 {
		return play.Inapplicable("this line continues a record, so the line before it on its stream needs the option more")
	}
	var fragment []byte
	for cuts := setup.Docker || s.Given(script.Size) || s.Given(realOption); cuts && len(text) >= fragmentBytes; text = text[fragmentBytes:] {
		p.data, fragment = w.wrap(p.data, s, text[:fragmentBytes], false)
		record = append(record, fragment...)
	}
	if len(text) > 0 || last || fragment == nil {
		p.data, fragment = w.wrap(p.data, s, text, last)
		record = append(record, fragment...)
	}
	if starts && earlier > 0 {
		p.add(nil, slices.Clip(record[:earlier-1]))
		record = record[earlier:]
	}
	// Such a record ends when a later line or a timer says so, and the other stream may overtake it.
	if p.begun = nil; setup.Multiline != "" {
		p.stream = slices.Index(streams, s.To)
	}
	if last && !s.Given(moreOption) {
		p.add(nil, record)
		delete(w.partials, key)
		return nil
	}
	// The start of a long message may arrive before its end is written. That of a shorter one is
	// left out, since the history would grow with the square of the fragments.
	if limit := w.Recorder.Claims().MaxLine.Bytes; limit > 0 && len(record) > limit-utf8.UTFMax || s.Given(firstOption) {
		p.begun = record
	}
	if last {
		record = append(record, '\n')
	}
	w.partials[key] = record
	return nil
}

// wrap appends the runtime's line for a fragment, and returns the fragment as it can be read back.
func (w *workload) wrap(to []byte, s *script.Step, text []byte, last bool) (line, fragment []byte) {
	stamp := "2026-01-01T00:00:00.000000000Z"
	if s.Given(timeOption) {
		stamp = s.Names[0]
	}
	if !w.Script.Setup.Docker {
		tag := "P"
		if last {
			tag = "F"
		}
		return fmt.Appendf(to, "%s %s %s %s\n", stamp, s.To, tag, text), text
	}
	if to = appendEscaped(append(to, `{"log":"`...), text); last {
		to = append(to, `\n`...)
	}
	if to = fmt.Appendf(to, `","stream":"%s",`, s.To); s.Given(attrsOption) {
		// Attributes are the user's labels, which may have any name.
		to = append(to, `"attrs":{"log":"a label","stream":"stdin","tag":"web/\"1\"}"},`...)
	}
	// Docker escapes each fragment alone, so it loses a character that a cut divides.
	if !utf8.Valid(text) {
		text = []byte(string(bytes.Runes(text)))
	}
	return fmt.Appendf(to, `"time":"%s"}`+"\n", stamp), text
}

// appendEscaped spells text as Docker's json-file driver does. It differs from encoding/json,
// which has short forms for a tab, a backspace and a form feed.
func appendEscaped(to, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case r == '"' || r == '\\':
			to = append(to, '\\', text[0])
		case r == '\r':
			to = append(to, `\r`...)
		case r < ' ' || r == '<' || r == '>' || r == '&' || r == '\u2028' || r == '\u2029' || r == utf8.RuneError && size == 1:
			to = fmt.Appendf(to, `\u%04x`, r)
		default:
			to = append(to, text[:size]...)
		}
		text = text[size:]
	}
	return to
}

// recordUnfinished tells the history which messages a file that is moved or removed leaves
// unfinished. One that is removed under its own name was its container's last, so
// the next file there starts afresh.
func (w *workload) recordUnfinished(f *file, name string) {
	var messages [][]byte
	for _, stream := range streams {
		key := [2]string{f.fragmentsFrom, stream}
		// Of one whose last line is half written, nobody can say how much is a record.
		message, begun := w.partials[key]
		if cut := len(f.held.data) > 0 && len(f.held.begun) > 0 && bytes.HasPrefix(message, f.held.begun); begun && !cut {
			messages = append(messages, unfinishedRecords(message)...)
		}
		if f.place == history.Gone && !f.copied && name == w.resolve(f.fragmentsFrom, true) {
			delete(w.partials, key)
		}
	}
	if messages != nil {
		w.Recorder.Record(history.Event{Kind: history.Unfinished, File: f.id, Name: name, Records: messages})
	}
}

// unfinishedRecords returns what the start of a record comes to if nothing follows it.
func unfinishedRecords(begun []byte) [][]byte {
	if i := bytes.LastIndexByte(begun, '\n'); i >= 0 && startsGroup.Match(begun[i+1:]) {
		return [][]byte{begun[:i:i], slices.Clip(begun[i+1:])}
	}
	return [][]byte{slices.Clip(bytes.TrimSuffix(begun, []byte("\n")))}
}
