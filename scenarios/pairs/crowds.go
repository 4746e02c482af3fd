package pairs

import (
	"cmp"
	"fmt"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"
)

// A case costs a program far more than a log does, so a crowd has many logs in one scenario. Each
// sort of log is there three times, and all are rotated in each of three rounds. That gives a sort
// nine rotations, and has every rotation but the first meet what an earlier one left behind.
const (
	logsOfASort = 3
	rounds      = 3
)

// compose makes the scenario in which a crowd meets an occasion.
func (c crowd) compose(o occasion) (name, text string) {
	ways := slices.DeleteFunc(slices.Clone(rotations), func(r rotation) bool { return r.traits&(c.without|o.without) != 0 })
	var logs []*crowdLog
	for _, sort := range c.sorts {
		for i := range logsOfASort {
			logs = append(logs, &crowdLog{logSort: sort, letter: string(rune('a' + i))})
		}
	}
	steps := c.setup + ";" + forEach(logs, "${setup}; ${fresh}; ${later}") + "start; settle; wait;"
	for round, outline := range o.rounds {
		for i, l := range logs {
			l.plan(round, ways[turn(i, round)%len(ways)])
		}
		steps += os.Expand(outline, func(part string) string { return forEach(logs, roundParts[part]) }) + ";"
	}
	for _, l := range logs {
		l.plan(len(o.rounds), rotation{})
	}
	steps += "stop;" + forEach(logs, "${last}") + "start; settle"
	return "pair/many-" + c.name + "-" + o.name, format(fmt.Sprintf("%s are rotated in several ways %s.", c.summary, o.summary), steps)
}

// turn counts through the rotations. Each sort starts one further on, so that a single round has them all.
func turn(log, round int) int { return log/logsOfASort + log%logsOfASort*rounds + round }

// roundParts are what an occasion can have each log do.
var roundParts = map[string]string{
	"unread": "${unread}", "begin": "${begin}", "end": "${end}", "fresh": "${fresh}", "later": "${later}",
	"rotate": "${begin}; ${end}; ${fresh}",
}

// A crowdLog is one log of a crowd, as its scenario is being written.
type crowdLog struct {
	logSort
	// letter tells it from the others of its sort.
	letter string
	// kept has the extension of each rotation so far, oldest first.
	kept []string
	// parts are the steps and names of the present round.
	parts map[string]string
}

// plan sets what the log does in a round.
func (l *crowdLog) plan(round int, r rotation) {
	l.parts = map[string]string{"round": strconv.Itoa(round + 1), "begin": r.begin, "end": r.end}
	if r.traits&destroys != 0 {
		l.parts["unread"] = ""
	}
	if r.begin == "" {
		return
	}
	series, newest := cmp.Or(l.series, numbered), len(l.kept)
	if series.shifts {
		var shift string
		for i, extension := range l.kept {
			age := len(l.kept) - 1 - i
			shift += fmt.Sprintf("rename %s %s;", l.word(series.names[age]+extension), l.word(series.names[age+1]+extension))
		}
		l.parts["begin"], newest = shift+r.begin, 0
	}
	l.parts["rotated"], l.parts["archive"] = l.word(series.names[newest]), l.word(series.names[newest]+".gz")
	if l.kept = append(l.kept, ""); r.traits&compresses != 0 {
		l.kept[len(l.kept)-1] = ".gz"
	}
}

// word spells a path as a step takes it. In name, LOG stands for the log's own and STEM for that less its extension.
func (l *crowdLog) word(name string) string {
	name = strings.NewReplacer("LOG", l.path, "STEM", strings.TrimSuffix(l.path, ".log")).Replace(name)
	if name = strings.ReplaceAll(name, "@", l.letter); strings.ContainsAny(name, ` "\#=`) {
		return strconv.Quote(name)
	}
	return name
}

func (l *crowdLog) expand(steps string) string {
	return os.Expand(strings.ReplaceAll(steps, "@", l.letter), func(part string) string {
		text, planned := l.parts[part]
		if !planned {
			text = map[string]string{
				"log": l.word("LOG"), "round": "0", "setup": l.setup,
				"unread": cmp.Or(l.unread, "write ${log} 2"), "fresh": cmp.Or(l.fresh, "write ${log} 2"),
				"later": cmp.Or(l.later, "write ${log} 1"), "last": cmp.Or(l.last, l.unread, "write ${log} 1"),
			}[part]
		}
		return l.expand(text)
	})
}

func forEach(logs []*crowdLog, steps string) string {
	var all strings.Builder
	for _, l := range logs {
		all.WriteString(l.expand(steps) + ";")
	}
	return all.String()
}

func crowdScenarios() iter.Seq2[string, string] {
	return func(yield func(name, text string) bool) {
		for _, c := range allCrowds() {
			for _, o := range c.occasions {
				if !yield(c.compose(o)) {
					return
				}
			}
		}
	}
}
