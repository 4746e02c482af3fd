package shipper

import (
	"fmt"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

var containerVerbs = play.Verbs[*workload]{
	"cri": {Do: (*workload).writeCRI, Verb: script.Verb{Usage: `PATH stdout|stderr P|F "TEXT"`, Read: readCRI, Writes: volume, Instant: true}},
}

func readCRI(a *script.Args, s *script.Step) {
	s.Path, s.To, s.Word, s.Text = a.Path(), a.OneOf("stream", "stdout", "stderr"), a.OneOf("tag", "P", "F"), a.Text()
}

func (w *workload) writeCRI(s *script.Step) error {
	if !w.Script.Setup.CRI {
		return play.Inapplicable("the scenario lacks the line: framing cri")
	}
	f, name, err := w.writable(s)
	if err != nil {
		return err
	}
	f.fragmentsFrom = s.Path
	w.appendCRI(&f.held, s.Path, s.To, s.Word, []byte(s.Text))
	return w.release(history.Wrote, f, name, s)
}

// recordUnfinished tells the history which messages a file that is moved or removed leaves
// unfinished. One that is removed under its own name was its container's last, so
// the next file there starts afresh.
func (w *workload) recordUnfinished(f *file, name string) {
	var messages [][]byte
	for _, stream := range [...]string{"stdout", "stderr"} {
		key := [2]string{f.fragmentsFrom, stream}
		if message, ok := w.partials[key]; ok {
			messages = append(messages, slices.Clip(message))
		}
		if f.place == history.Gone && !f.copied && name == w.resolve(f.fragmentsFrom, true) {
			delete(w.partials, key)
		}
	}
	if messages != nil {
		w.Recorder.Record(history.Event{Kind: history.Unfinished, File: f.id, Name: name, Records: messages})
	}
}

func (c *content) appendCRI(p *payload, path, stream, tag string, text []byte) {
	key := [2]string{path, stream}
	line := fmt.Appendf(nil, "2026-01-01T00:00:00.000000000Z %s %s %s\n", stream, tag, text)
	if c.partials[key] = append(c.partials[key], text...); tag == "P" {
		p.data = append(p.data, line...)
		return
	}
	p.add(line, c.partials[key])
	delete(c.partials, key)
}
