// Package pairs makes the scenarios of the family pair, in each of which a file event, a
// state of the sink and a process event meet. Any two of them, of different sorts, meet in at
// least one scenario. Most triples do not.
//
// Each sort has a table, and a row's index is its place there. The first seven rows of each
// table are its base rows. Three rows make a scenario if their indexes add up to a multiple
// of seven and one of them at least is a base row. So the base rows form a Latin square, and
// any two rows are completed by exactly one base row of the third table.
//
// That rule does not depend on the length of a table, so a row that is appended adds
// scenarios and changes none. And since what few subjects can play is kept out of the base
// rows, a subject that cannot play such a row misses only the pairs that have it.
//
// Some events meet at a distance: one leaves a fault behind, and a later one shows it. So each
// precedent of a fourth table is followed by the same series of rotations.
//
// What a log is like matters too: its name, its size, the way to it. A crowd has many such logs in
// one scenario, and rotates each sort of them in every way.
//
// Its names may change from one release to the next.
package pairs

import (
	"fmt"
	"iter"
	"os"
	"strings"
)

const baseRows = 7

// Scenarios yields the name and the text of each scenario. A name is pair/FILE_SINK_PROCESS,
// pair/after-PRECEDENT or pair/many-CROWD-OCCASION.
func Scenarios() iter.Seq2[string, string] {
	return func(yield func(name, text string) bool) {
		for name, text := range combine(fileEvents, sinkStates, processEvents) {
			if !yield(name, text) {
				return
			}
		}
		for _, p := range precedents {
			if !yield(p.compose()) {
				return
			}
		}
		crowdScenarios()(yield)
	}
}

func combine(files []fileEvent, sinks []sinkState, processes []processEvent) iter.Seq2[string, string] {
	return func(yield func(name, text string) bool) {
		for f, file := range files {
			for s, sink := range sinks {
				for p, process := range processes {
					if chosen(f, s, p) && !yield(compose(file, sink, process)) {
						return
					}
				}
			}
		}
	}
}

func chosen(f, s, p int) bool { return (f+s+p)%baseRows == 0 && min(f, s, p) < baseRows }

// outline is every scenario. The first lines give the shipper a position to keep. The next are
// owed by the time of the file event, and in an outage they are read and not yet acknowledged.
const outline = `${setup}
write ${path} 2; start; await ${path}#2
${begin}; write ${path} 3; wait
${process}
${end}; settle`

func compose(file fileEvent, sink sinkState, process processEvent) (name, text string) {
	parts := map[string]string{
		"setup": file.setup, "path": file.path, "event": file.event, "later": file.later,
		"begin": sink.begin, "arm": sink.arm, "renew": sink.renew, "end": sink.end,
		"process": process.steps, "scan": process.scan,
	}
	var expand func(string) string
	expand = func(part string) string { return os.Expand(parts[part], expand) }
	summary := fmt.Sprintf("%s %s, and the sink %s.", file.summary, process.summary, sink.summary)
	return "pair/" + file.name + "_" + sink.name + "_" + process.name, format(summary, os.Expand(outline, expand))
}

// format makes a scenario file of steps that are separated by semicolons or line feeds.
func format(summary, steps string) string {
	var b strings.Builder
	b.WriteString("# " + summary + "\n")
	for step := range strings.FieldsFuncSeq(steps, func(r rune) bool { return r == ';' || r == '\n' }) {
		if step = strings.TrimSpace(step); step != "" {
			b.WriteString(step + "\n")
		}
	}
	return b.String()
}
