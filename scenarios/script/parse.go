package script

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/shipwreck/shipwreck/internal/suggest"
	"github.com/shipwreck/shipwreck/internal/usertext"
)

// format is the newest version of the language. A file that names none is version 1.
const format = 1

// The limits of a scenario.
const (
	// MaxFileBytes leaves room for the corpus lines that a saved failure carries.
	MaxFileBytes = 64 << 20
	maxSteps     = 100_000
	maxNesting   = 4
	maxRecords   = 1_000_000
	maxBytes     = 256 << 20
	// maxFlood ends a flood, however long the scenario waits.
	maxFlood = 30_000
)

type sourceLine struct {
	number int
	text   string
	words  []word
}

type parser struct {
	script *Script
	// set has the line of each setting that may be given once.
	set map[string]int
	// expanded counts lines and rounds, so that empty repeats are bounded too.
	expanded, records, bytes int
	// text counts the bytes of those lines, since each round reads them again.
	text int
}

// Parse reads a scenario. Its errors are of type *Error.
func Parse(file string, data []byte) (*Script, error) {
	if len(data) > MaxFileBytes {
		return nil, &Error{File: file, Err: fmt.Errorf("larger than the limit of %d MiB", MaxFileBytes>>20)}
	}
	p := &parser{script: &Script{File: file}, set: map[string]int{}}
	p.script.Setup.Glob = "*.log"
	lines, err := p.readLines(string(usertext.Clean(data)))
	if err != nil {
		return nil, err
	}
	if err := p.block(lines, nil); err != nil {
		return nil, err
	}
	if err := p.checkWhole(); err != nil {
		return nil, err
	}
	return p.script, nil
}

func (p *parser) errorAt(line int, err error) error {
	return &Error{File: p.script.File, Line: line, Err: err}
}

// readLines applies the settings, and returns the lines that are steps.
func (p *parser) readLines(text string) ([]sourceLine, error) {
	var lines []sourceLine
	var story strings.Builder
	var summary []string
	number, leading := 0, true
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSpace(line)
		words, err := split(line)
		if err != nil {
			return nil, p.errorAt(number, err)
		}
		if len(words) == 0 {
			comment := strings.TrimSpace(strings.TrimLeft(line, "#"))
			if leading = leading && (comment != "" || summary == nil); leading && comment != "" {
				summary = append(summary, comment)
			}
			story.WriteString(line + "\n")
			continue
		}
		name := words[0].text
		leading = leading && name == "format"
		s, isSetting := settings[name]
		if !s.pin {
			story.WriteString(line + "\n")
		}
		if !isSetting {
			if lines = append(lines, sourceLine{number, line, words}); len(lines) > maxSteps {
				return nil, p.errorAt(number, errTooManySteps)
			}
		} else if err := p.apply(name, s, number, words[1:]); err != nil {
			return nil, p.errorAt(number, err)
		}
	}
	p.script.story, p.script.Summary = story.String(), strings.Join(summary, " ")
	return lines, nil
}

var (
	errTooManySteps = fmt.Errorf("more than the limit of %d steps", maxSteps)
	errTooMuchText  = fmt.Errorf("larger than the limit of %d MiB once repeats are expanded", MaxFileBytes>>20)
	errTooMuchData  = fmt.Errorf("the scenario writes more than the limit of %d records or %d MiB", maxRecords, maxBytes>>20)
)

func (p *parser) apply(name string, s setting, line int, words []word) error {
	if earlier, twice := p.set[name]; twice && !s.many {
		return fmt.Errorf("%s is already set on line %d", name, earlier)
	}
	p.set[name] = line
	a := &args{usage: strings.TrimSpace(name + " " + s.usage), words: words}
	s.read(a, p.script)
	if len(a.words) > 0 {
		a.fail(fmt.Errorf("too many words; the form is: %s", a.usage))
	}
	return a.err
}

// block turns lines into steps. rounds counts the repeats around them, the
// innermost last.
func (p *parser) block(lines []sourceLine, rounds []int) error {
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		if p.expanded++; p.expanded > maxSteps {
			return p.errorAt(line.number, errTooManySteps)
		}
		if p.text += len(line.text); p.text > MaxFileBytes {
			return p.errorAt(line.number, errTooMuchText)
		}
		if line.words[0].text != "repeat" {
			if err := p.step(line, rounds); err != nil {
				return p.errorAt(line.number, err)
			}
			continue
		}
		a := &args{usage: "repeat COUNT", words: line.words[1:]}
		times, length := a.count(1, maxSteps), blockLength(lines[i+1:])
		switch {
		case len(a.words) > 0:
			a.fail(errors.New("too many words; the form is: repeat COUNT"))
		case length < 1:
			a.fail(errors.New("repeat needs some steps, and then end"))
		case len(rounds) == maxNesting:
			a.fail(fmt.Errorf("repeats nest deeper than the limit of %d", maxNesting))
		}
		if a.err != nil {
			return p.errorAt(line.number, a.err)
		}
		for round := range times {
			if err := p.block(lines[i+1:i+1+length], append(rounds, round+1)); err != nil {
				return err
			}
		}
		i += length + 1
	}
	return nil
}

// blockLength counts the lines before the end of the open repeat, or gives -1.
func blockLength(lines []sourceLine) int {
	depth := 0
	for i, line := range lines {
		switch line.words[0].text {
		case "repeat":
			depth++
		case "end":
			if depth--; depth < 0 {
				return i
			}
		}
	}
	return -1
}

func (p *parser) step(line sourceLine, rounds []int) error {
	name := line.words[0].text
	if name == "end" {
		return errors.New("end has no repeat")
	}
	v := verbs[name]
	if v == nil || line.words[0].name != "" {
		known := slices.AppendSeq(slices.Collect(maps.Keys(verbs)), maps.Keys(settings))
		known = append(known, "repeat", "end")
		slices.Sort(known)
		return suggest.Unknown("step", strings.Fields(line.text)[0], known)
	}
	step, words := Step{Line: line.number, Source: line.text, name: name, verb: v}, line.words[1:]
	if len(rounds) > 0 {
		round := strconv.Itoa(rounds[len(rounds)-1])
		step.Source, words = strings.ReplaceAll(step.Source, "$i", round), slices.Clone(words)
		for i := range words {
			words[i].text = strings.ReplaceAll(words[i].text, "$i", round)
		}
	}
	a := &args{usage: strings.TrimSpace(name + " " + v.usage), words: words}
	if v.read != nil {
		v.read(a, &step)
	}
	a.readOptions(&step, v.options)
	if step.is("fault") && a.err == nil {
		step.rule.Short = step.rule.Short && step.rule.CutAt == 0 || step.rule.Bytes > 0
		probe := step.rule
		probe.Path = "/" + step.path
		a.err = probe.Validate()
	}
	if a.err != nil {
		return a.err
	}
	p.script.Steps = append(p.script.Steps, step)
	return p.charge(&step)
}

// charge holds the data that the steps write to the limits.
func (p *parser) charge(s *Step) error {
	if !s.verb.writes {
		return nil
	}
	const usualLine = 40
	records := max(s.count, 3*s.calls) + strings.Count(s.text, "\n")
	p.records += records * max(s.lines, 1)
	p.bytes += records*max(s.lines, 1)*(max(s.size, usualLine)+s.prefix) + s.hole + len(s.text)
	if p.records > maxRecords || p.bytes > maxBytes {
		return errTooMuchData
	}
	return nil
}
