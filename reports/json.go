package reports

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

const resultsFile = "results.json"

// The limits on a results.json. A value of three bytes can take hundreds in memory,
// so its size alone bounds too little.
const (
	maxResultsBytes = 128 << 20
	maxCases        = 100_000
	maxValues       = 12_000_000
	maxObjects      = 1_500_000
	maxDepth        = 16
	maxClauses      = 100
)

func encodeResults(document spec.Results) ([]byte, error) {
	document.Format = spec.ResultsFormat
	results := make([]spec.Result, len(document.Results))
	for i, r := range document.Results {
		results[i] = withValidText(r)
	}
	document.Results, document.Causes = results, slices.Clone(document.Causes)
	for i, c := range document.Causes {
		document.Causes[i] = causeWithValidText(c)
	}
	data, err := json.MarshalIndent(document, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", resultsFile, err)
	}
	return append(data, '\n'), nil
}

// withValidText escapes invalid bytes. JSON would turn them all into U+FFFD, which
// hides what a subject sent and can give two cases one name.
func withValidText(r spec.Result) spec.Result {
	r.Broken, r.Breaks, r.Cause = append([]spec.Clause{}, r.Broken...), append([]spec.Violation(nil), r.Breaks...), append([]string(nil), r.Cause...)
	texts := []*string{&r.Subject, &r.Scenario, &r.Version, &r.Reason}
	for i := range r.Breaks {
		texts = append(texts, &r.Breaks[i].Detail)
	}
	for i := range r.Cause {
		texts = append(texts, &r.Cause[i])
	}
	makeValid(texts...)
	return r
}

func causeWithValidText(c spec.Cause) spec.Cause {
	c.Cases, c.Calls = slices.Clone(c.Cases), slices.Clone(c.Calls)
	makeValid(&c.Subject, &c.Summary, &c.Remedy, &c.MissingSync)
	for i := range c.Cases {
		makeValid(&c.Cases[i])
	}
	for i := range c.Calls {
		makeValid(&c.Calls[i].Path, &c.Calls[i].NewPath)
	}
	return c
}

func makeValid(texts ...*string) {
	for _, text := range texts {
		if !utf8.ValidString(*text) {
			*text = usertext.Printable(*text)
		}
	}
}

func readResults(path string) (spec.Results, error) {
	var document spec.Results
	data, err := usertext.ReadFile(path, maxResultsBytes)
	if err != nil {
		return document, err
	}
	at := func(offset int64, err error) error {
		return fmt.Errorf("%s:%d: %w", path, 1+bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n")), err)
	}
	if offset, err := checkLimits(data); err != nil {
		return document, at(offset, err)
	}
	err = json.Unmarshal(data, &document)
	if document.Format > spec.ResultsFormat {
		return document, fmt.Errorf("%s: it has format %d, and this shipwreck reads only format %d", path, document.Format, spec.ResultsFormat)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return document, at(wrong.Offset, fmt.Errorf("not results of shipwreck: %q cannot be a %.80s", wrong.Field, wrong.Value))
	}
	if err == nil {
		err = validate(document)
	}
	if err != nil {
		return document, fmt.Errorf("%s: %.400w", path, err)
	}
	return document, nil
}

// checkLimits holds a document to the limits before anything is built from it. It also
// refuses a key that is given twice, where a decoder would let the last one win.
func checkLimits(data []byte) (offset int64, err error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true))
	objects := 0
	for values := 0; ; values++ {
		token, err := decoder.ReadToken()
		if token.Kind() == '{' {
			objects++
		}
		_, length := decoder.StackIndex(decoder.StackDepth())
		switch syntax, malformed := errors.AsType[*jsontext.SyntacticError](err); {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return int64(len(data)), errors.New("it ends before its JSON does; was it copied whole?")
		case malformed:
			return syntax.ByteOffset, fmt.Errorf("not valid JSON: %w", syntax.Err)
		case err != nil:
		case decoder.StackDepth() > maxDepth:
			err = fmt.Errorf("nested deeper than the limit of %d", maxDepth)
		case length > maxCases:
			err = fmt.Errorf("a list is longer than the limit of %s", grouped(maxCases))
		case values > maxValues || objects > maxObjects:
			err = fmt.Errorf("more than the limit of %s values or %s objects", grouped(maxValues), grouped(maxObjects))
		case decoder.StackDepth() == 0:
			if len(bytes.TrimSpace(data[decoder.InputOffset():])) == 0 {
				return 0, nil
			}
			err = errors.New("more follows the JSON; `shipwreck report` merges results")
		}
		if err != nil {
			return decoder.InputOffset(), err
		}
	}
}

func validate(document spec.Results) error {
	if document.Format != spec.ResultsFormat || document.Results == nil {
		return fmt.Errorf(`not results of shipwreck, which have "format": %d and a list of "results"`, spec.ResultsFormat)
	}
	for i, p := range document.Parts {
		if p.Shard < 0 || p.Shard >= p.Shards || p.Shards > spec.MaxShards || p.Results < 0 {
			return fmt.Errorf("part %d cannot be shard %d/%d with %d results", i+1, p.Shard, p.Shards, p.Results)
		}
	}
	named := map[string]bool{}
	for i, r := range document.Results {
		if r.Subject == "" || r.Scenario == "" {
			return fmt.Errorf("result %d lacks a subject or a scenario", i+1)
		}
		if len(r.Broken) > maxClauses {
			return fmt.Errorf("result %d has more broken clauses than the limit of %d", i+1, maxClauses)
		}
		for _, path := range []string{r.Replay, r.EvidenceDir, r.ViewFile} {
			switch {
			case path == "":
			case !isBelow(path):
				return fmt.Errorf("result %d names %.200q, which is not a path below its folder", i+1, path)
			case named[path] && (!r.ControlFailed || path != r.EvidenceDir):
				return fmt.Errorf("result %d names %.200q, which belongs to an earlier one", i+1, path)
			}
			named[path] = true
		}
	}
	return validateCauses(document)
}

func isBelow(path string) bool {
	return fs.ValidPath(path) && path != "." && !strings.Contains(path, "\x00")
}

func validateCauses(document spec.Results) error {
	cases := map[caseName]bool{}
	for _, r := range document.Results {
		cases[nameOf(r)] = true
	}
	var examples []string
	for i, c := range document.Causes {
		switch {
		case len(c.Cases) == 0 || slices.ContainsFunc(c.Cases, func(scenario string) bool { return !cases[caseName{c.Subject, scenario}] }):
			return fmt.Errorf("cause %d names no case, or one that has no result", i+1)
		case c.Saved == "":
		case !isBelow(c.Saved):
			return fmt.Errorf("cause %d names %.200q, which is not a path below its folder", i+1, c.Saved)
		default:
			examples = append(examples, c.Saved+"/")
		}
	}
	// A report copies each, so examples that overlap could make it write far more than it reads.
	slices.Sort(examples)
	for i := 1; i < len(examples); i++ {
		if strings.HasPrefix(examples[i], examples[i-1]) {
			return fmt.Errorf("%.200q belongs to two causes", examples[i])
		}
	}
	return nil
}
