package script

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/internal/suggest"
	"github.com/shipwreck/shipwreck/internal/usertext"
)

// format is the newest version of the language. A file that names none is version 1.
const format = 2

// The limits of a scenario.
const (
	// MaxFileBytes leaves room for the corpus lines that a saved failure carries.
	MaxFileBytes = 64 << 20
	MaxSteps     = 100_000
	maxNesting   = 4
	MaxRecords   = 1_000_000
	MaxBytes     = 256 << 20
	// LongWait is the most that one step may sleep in real time.
	LongWait = 30 * time.Second
	// UsualRecord is what a record of no given size counts for against MaxBytes.
	UsualRecord = 40
	// LongRecord is the least size at which a record's length may be what a failure needs.
	LongRecord = 1000
)

type sourceLine struct {
	number int
	text   string
	words  []Word
}

type parser struct {
	*Language
	script *Script
	// set has the line of each setting that may be given once.
	set map[string]int
	// expanded counts lines and rounds, so that empty repeats are bounded too.
	expanded, records, bytes int
	// text counts the bytes of those lines, since each round reads them again.
	text int
}

// Parse reads a scenario. Its errors are of type *Error.
func (l *Language) Parse(file string, data []byte) (*Script, error) {
	if len(data) > MaxFileBytes {
		return nil, &Error{File: file, Err: fmt.Errorf("larger than the limit of %d MiB", MaxFileBytes>>20)}
	}
	p := &parser{Language: l, script: &Script{File: file}, set: map[string]int{}}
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
	var unpinned strings.Builder
	var summary []string
	number, leading := 0, true
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSpace(line)
		if strings.Contains(line, "\x00") {
			return nil, p.errorAt(number, usertext.ErrNUL)
		}
		words, err := split(line)
		if err != nil {
			return nil, p.errorAt(number, err)
		}
		if len(words) == 0 {
			comment := strings.TrimSpace(strings.TrimLeft(line, "#"))
			if leading = leading && (comment != "" || summary == nil); leading && comment != "" {
				summary = append(summary, comment)
			}
			unpinned.WriteString(line + "\n")
			continue
		}
		name := words[0].Text
		leading = leading && name == "format"
		s, isSetting := p.settings[name]
		if !s.pin {
			unpinned.WriteString(line + "\n")
		}
		if !isSetting {
			if lines = append(lines, sourceLine{number, line, words}); len(lines) > MaxSteps {
				return nil, p.errorAt(number, errTooManySteps)
			}
		} else if err := p.apply(name, s, number, words[1:]); err != nil {
			return nil, p.errorAt(number, err)
		}
	}
	p.script.unpinned, p.script.Summary = unpinned.String(), strings.Join(summary, " ")
	return lines, nil
}

var (
	errTooManySteps = fmt.Errorf("more than the limit of %d steps", MaxSteps)
	errTooMuchText  = fmt.Errorf("larger than the limit of %d MiB once repeats are expanded", MaxFileBytes>>20)
	// ErrTooMuchData is also for a workload, which may write more than its steps show.
	ErrTooMuchData = fmt.Errorf("the scenario writes more than the limit of %d records or %d MiB", MaxRecords, MaxBytes>>20)
)

func (p *parser) apply(name string, s Setting, line int, words []Word) error {
	if earlier, twice := p.set[name]; twice && !s.Many {
		return fmt.Errorf("%s is already set on line %d", name, earlier)
	}
	p.set[name] = line
	a := &Args{Usage: strings.TrimSpace(name + " " + s.Usage), words: words}
	s.Read(a, p.script)
	a.end()
	return a.err
}

// block turns lines into steps. rounds counts the repeats around them, the
// innermost last.
func (p *parser) block(lines []sourceLine, rounds []int) error {
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		if p.expanded++; p.expanded > MaxSteps {
			return p.errorAt(line.number, errTooManySteps)
		}
		if p.text += len(line.text); p.text > MaxFileBytes {
			return p.errorAt(line.number, errTooMuchText)
		}
		if line.words[0].Text != "repeat" {
			if err := p.step(line, rounds); err != nil {
				return p.errorAt(line.number, err)
			}
			continue
		}
		a := &Args{Usage: "repeat COUNT", words: line.words[1:]}
		times, length := a.Count(1, MaxSteps), blockLength(lines[i+1:])
		a.end()
		switch {
		case length < 1:
			a.Fail(errors.New("repeat needs some steps, and then end"))
		case len(rounds) == maxNesting:
			a.Fail(fmt.Errorf("repeats nest deeper than the limit of %d", maxNesting))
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
		switch line.words[0].Text {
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
	name := line.words[0].Text
	if name == "end" {
		return errors.New("end has no repeat")
	}
	v := p.verbs[name]
	if v == nil || line.words[0].name != "" {
		known := slices.AppendSeq(slices.Collect(maps.Keys(p.verbs)), maps.Keys(p.settings))
		known = append(known, "repeat", "end")
		slices.Sort(known)
		return suggest.Unknown("step", strings.Fields(line.text)[0], known)
	}
	step, words := Step{Line: line.number, Source: line.text, Name: name, Verb: v}, line.words[1:]
	if len(rounds) > 0 {
		round := strconv.Itoa(rounds[len(rounds)-1])
		step.Source, words = strings.ReplaceAll(step.Source, "$i", round), slices.Clone(words)
		for i := range words {
			words[i].Text = strings.ReplaceAll(words[i].Text, "$i", round)
		}
	}
	a := &Args{Usage: strings.TrimSpace(name + " " + v.Usage), words: words}
	if v.Read != nil {
		v.Read(a, &step)
	}
	a.readOptions(&step, v.Options)
	if v.finish != nil && a.err == nil {
		v.finish(a, &step)
	}
	if a.err != nil {
		return a.err
	}
	p.script.Steps = append(p.script.Steps, step)
	if v.Writes == nil {
		return nil
	}
	records, bytes := v.Writes(&step)
	if p.records, p.bytes = p.records+records, p.bytes+bytes; p.records > MaxRecords || p.bytes > MaxBytes {
		return ErrTooMuchData
	}
	return nil
}
