package reports

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shipwreck/shipwreck/internal/suggest"
	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Baseline is what each case is known to give. Its file starts with `format 2`, and
// has a line for each case or, if it violates any, for each violated clause:
//
//	tail basic/existing-lines pass
//	tail rotation/truncate-and-regrow fail no-loss
//	tail rotation/late-writer limit no-loss flaky # It depends on the poll.
//
// Cases that pass are there too, or nobody would notice one vanish. Other lines give the
// conditions under which the cases were tested, and the size of each violation. A file with none
// of those is in format 1. The zero value knows no case.
type Baseline struct {
	// head ends with the format line and the comments that stand apart below it.
	head, tail        []string
	cases             map[caseName][]expectation
	conditions, sizes attributes
	// searches are by subject.
	searches map[string][]searchLine
}

// An expectation is one line of a baseline.
type expectation struct {
	verdict spec.Verdict
	// clause is set for a fail or a limit.
	clause spec.Clause
	// flaky allows it without requiring it. One that is also rare may not show in every run.
	flaky, rare bool
	comments
}

// comments are what people wrote above a line of a baseline, and beside it.
type comments struct {
	above  []string
	beside string
}

func (c comments) around(line string) []string {
	return append(slices.Clip(c.above), strings.TrimSpace(line+" "+c.beside))
}

// takeComments gives the line that is being read those that have waited for it.
func (b *Baseline) takeComments(beside string) (c comments) {
	c, b.tail = comments{b.tail, beside}, nil
	return c
}

const (
	// firstFormat has no attributes. The head of a baseline has it whichever the file has.
	firstFormat      = "format 1"
	newestFormat     = "format 2"
	maxBaselineBytes = 32 << 20
	maxBaselineLines = 500_000
)

var errNoBaseline = errors.New(`not a baseline, which starts with a line such as "format 1"`)

var defaultHead = []string{
	firstFormat,
	"# What each case is known to give: subject, scenario, verdict and violated clause.",
	"# `shipwreck gate --update` rewrites this file, and keeps comments and flaky marks.",
	"# Add the word flaky to the end of a line whose clause is violated only sometimes.",
	"",
}

func newBaseline() *Baseline {
	return &Baseline{cases: map[caseName][]expectation{}, conditions: attributes{}, sizes: attributes{}, searches: map[string][]searchLine{}}
}

// ReadBaseline reads a file as people save it. An error names the file and the line.
func ReadBaseline(path string) (*Baseline, error) {
	data, err := usertext.ReadFile(path, maxBaselineBytes)
	if err != nil {
		return nil, err
	}
	if strings.Count(string(data), "\n") > maxBaselineLines {
		return nil, fmt.Errorf("%s: longer than the limit of %s lines", path, grouped(maxBaselineLines))
	}
	b, number := newBaseline(), 0
	for line := range strings.Lines(string(data)) {
		number++
		if err := b.add(strings.TrimFunc(line, isBlank)); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, number, err)
		}
	}
	if b.head == nil && len(b.tail) > 0 {
		return nil, fmt.Errorf("%s: %w", path, errNoBaseline)
	}
	return b, nil
}

// isBlank takes in the byte order mark that joining two files leaves inside one.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

// add takes the next line. Comments wait in tail for the line that they stand above.
func (b *Baseline) add(line string) error {
	words, comment, err := splitLine(line)
	switch {
	case err != nil:
		return err
	case line == "":
		if b.head != nil && len(b.cases)+len(b.searches)+len(b.conditions)+len(b.sizes) == 0 && len(b.tail) > 0 {
			b.head, b.tail = append(append(b.head, b.tail...), ""), nil
		}
		return nil
	case len(words) == 0:
		b.tail = append(b.tail, comment)
		return nil
	case strings.HasPrefix(line, "<<<<<<<"), strings.HasPrefix(line, "======="), strings.HasPrefix(line, ">>>>>>>"):
		return errors.New("a merge conflict is left here")
	case b.head == nil && slices.Contains([]string{firstFormat, newestFormat}, strings.Join(words, " ")):
		b.head, b.tail = slices.Concat(b.tail, []string{strings.TrimSpace(firstFormat + " " + comment)}), nil
		return nil
	case b.head == nil && len(words) == 2 && words[0] == "format":
		return fmt.Errorf("it has format %.20s, and this shipwreck reads only up to %s", words[1], newestFormat)
	case b.head == nil:
		return errNoBaseline
	case isAttribute(words):
		return b.addAttribute(words, comment)
	case isSearchLine(words):
		return b.addSearch(words[1], strings.Join(words[2:], " "), comment)
	}
	e, err := parseExpectation(words)
	if err != nil {
		return err
	}
	name := caseName{words[0], words[1]}
	for _, earlier := range b.cases[name] {
		if earlier.excludes(e) || e.excludes(earlier) {
			return fmt.Errorf("%q does not go with this case's earlier line, %q", e, earlier)
		}
	}
	e.comments = b.takeComments(comment)
	b.cases[name] = append(b.cases[name], e)
	return nil
}

// splitLine takes a word in double quotes with Go's escapes.
func splitLine(line string) (words []string, comment string, err error) {
	const mostWords = 7
	for line != "" && line[0] != '#' && len(words) <= mostWords {
		word := line
		if end := strings.IndexFunc(line, isBlank); end >= 0 {
			word = line[:end]
		}
		taken := len(word)
		if line[0] == '"' {
			if word, err = strconv.QuotedPrefix(line); err != nil {
				return nil, "", errors.New("a name in quotes is not closed, or has a bad escape")
			}
			taken = len(word)
			word, _ = strconv.Unquote(word) // QuotedPrefix has checked it.
		}
		words, line = append(words, word), strings.TrimLeftFunc(line[taken:], isBlank)
	}
	return words, line, nil
}

func parseExpectation(words []string) (e expectation, err error) {
	if len(words) < 3 {
		return e, errors.New("a line needs a subject, a scenario and a verdict")
	}
	if !utf8.ValidString(words[0] + " " + words[1]) {
		return e, errors.New("a name is not valid UTF-8; save the file as UTF-8")
	}
	if e.verdict.UnmarshalText([]byte(strings.ToLower(words[2]))) != nil {
		var names []string
		for _, verdict := range verdicts {
			names = append(names, verdict.String())
		}
		return e, fmt.Errorf("%w A name with a space needs double quotes", suggest.Unknown("verdict", words[2], names))
	}
	rest := words[3:]
	endsIn := func(word string) (found bool) {
		if found = len(rest) > 0 && strings.EqualFold(rest[len(rest)-1], word); found {
			rest = rest[:len(rest)-1]
		}
		return found
	}
	e.rare = len(rest) > 1 && endsIn("rare")
	e.flaky = endsIn("flaky") || e.rare
	if e.verdict == spec.Fail || e.verdict == spec.Limit {
		if len(rest) == 0 {
			return e, fmt.Errorf("%s needs the clause that is violated, such as %s", e.verdict, spec.NoLoss)
		}
		if e.clause = spec.Clause(strings.ToLower(rest[0])); !slices.Contains(spec.Clauses(), e.clause) {
			return e, suggest.Unknown("clause", rest[0], spec.Clauses())
		}
		rest = rest[1:]
	}
	switch {
	case len(rest) > 0:
		return e, fmt.Errorf("only the word flaky, the word rare or a # comment may follow, not %.80q; give each clause its own line", rest[0])
	case e.verdict == spec.Pass && e.flaky:
		return e, errors.New("a pass cannot be flaky; name what sometimes happens, as in `fail no-loss flaky` or `inconclusive flaky`")
	case e.verdict == spec.Inconclusive && !e.flaky:
		return e, errors.New("an inconclusive case can be allowed but not required; write `inconclusive flaky`")
	}
	return e, nil
}

// sameAs reports whether two lines are about one thing: a clause, or else a verdict.
func (e expectation) sameAs(other expectation) bool {
	return e.clause == other.clause && (e.clause != "" || e.verdict == other.verdict)
}

func (e expectation) excludes(other expectation) bool {
	return e.sameAs(other) || !e.flaky && e.clause == "" && !other.flaky
}

func (e expectation) String() string {
	text := strings.TrimSpace(e.verdict.String() + " " + string(e.clause))
	if e.flaky {
		text += " flaky"
	}
	if e.rare {
		text += " rare"
	}
	return text
}

func (n caseName) String() string { return baselineName(n.subject) + " " + baselineName(n.scenario) }

// baselineName also quotes what would pass for a merge conflict or an attribute.
func baselineName(name string) string { return quoteIfNeeded(name, `"#<=>`) }

func quoteIfNeeded(word, special string) string {
	if strings.ContainsAny(word, special) || strings.ContainsFunc(word, isBlank) || usertext.Printable(word) != word {
		return strconv.Quote(word)
	}
	return word
}

// Len counts the cases that it knows.
func (b *Baseline) Len() int { return len(b.cases) }

func (b *Baseline) names() []caseName { return slices.SortedFunc(maps.Keys(b.cases), caseName.compare) }

// text is sorted and not aligned, so that one change is one line of a diff.
func (b *Baseline) text() []byte {
	lines := slices.Clone(b.head)
	if lines == nil {
		lines = slices.Clone(defaultHead)
	}
	if len(b.conditions)+len(b.sizes) > 0 {
		i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, firstFormat) })
		lines[i] = newestFormat + strings.TrimPrefix(lines[i], firstFormat)
	}
	for _, cases := range b.conditions.cases() {
		lines = append(lines, b.conditions.lines(conditionWord, cases)...)
	}
	for _, subject := range slices.Sorted(maps.Keys(b.searches)) {
		for _, s := range b.searches[subject] {
			lines = append(lines, s.around(fmt.Sprintf("search %s %s", baselineName(subject), s.flags))...)
		}
	}
	for _, name := range b.names() {
		for _, e := range b.cases[name] {
			lines = append(lines, e.around(fmt.Sprintf("%s %s", name, e))...)
		}
		lines = append(lines, b.sizes.lines(sizeWord, name)...)
	}
	return []byte(strings.Join(append(lines, b.tail...), "\n") + "\n")
}

// Write replaces the file atomically, or the one that it is a link to. It is an error
// if that holds anything but a baseline.
func (b *Baseline) Write(path string) error {
	if err := checkReplaceable(path); err != nil {
		return err
	}
	return ReplaceFile(path, b.text())
}

// ReplaceFile writes a file, or the one that it links to, so that a crash leaves the old or the new.
func ReplaceFile(path string, text []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return fmt.Errorf("saving %s: %w", path, err)
	}
	f, err := openFolder(filepath.Dir(path))
	if err != nil {
		return fmt.Errorf("saving %s: %w", path, err)
	}
	defer f.Close()
	return f.replace(filepath.Base(path), text, synced)
}

func checkReplaceable(path string) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("%s is neither a regular file nor a link to one, so no baseline is written there", path)
	}
	_, err := ReadBaseline(path)
	return err
}
