package check_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// A builder builds a literal history. Files are numbered, and named by a letter.
type builder struct {
	history history.History
	now     time.Duration
	sizes   map[history.FileID]int
	// names has the files that are called otherwise.
	names map[history.FileID]string
}

const (
	a history.FileID = iota + 1
	b
)

func pathOf(file history.FileID) string { return string(rune('a' + file - 1)) }

func begin() *builder {
	return &builder{sizes: map[history.FileID]int{}, names: map[history.FileID]string{}}
}

func (s *builder) add(e history.Event) *builder {
	e.At = s.now
	s.history = append(s.history, e)
	return s
}

func (s *builder) then(kinds ...history.Kind) *builder {
	for _, kind := range kinds {
		s.add(history.Event{Kind: kind, Text: "5s"})
	}
	return s
}

func (s *builder) after(d time.Duration) *builder { s.now += d; return s }
func (s *builder) scan() *builder                 { return s.after(time.Second) }
func (s *builder) start() *builder                { return s.then(history.Started) }

func (s *builder) place(file history.FileID, place history.Place) *builder {
	return s.add(history.Event{Kind: history.Placed, File: file, Name: cmp.Or(s.names[file], pathOf(file)), Place: place})
}

// named gives a file the name that it has when it is next placed.
func (s *builder) named(file history.FileID, name string) *builder { s.names[file] = name; return s }

// create makes a watched file.
func (s *builder) create(file history.FileID, text string) *builder {
	return s.place(file, history.Watched).write(file, text)
}

func (s *builder) write(file history.FileID, text string) *builder {
	return s.put(history.Wrote, file, text)
}

func (s *builder) put(kind history.Kind, file history.FileID, text string) *builder {
	s.add(history.Event{Kind: kind, File: file, Name: pathOf(file), Offset: uint64(s.sizes[file]), Data: []byte(text)})
	s.sizes[file] += len(text)
	return s
}

// hole leaves a gap in file a.
func (s *builder) hole(size int) *builder { s.sizes[a] += size; return s }

// on is an event of file a.
func (s *builder) on(kind history.Kind) *builder {
	if kind == history.Truncated {
		s.sizes[a] = 0
	}
	return s.add(history.Event{Kind: kind, File: a, Name: pathOf(a)})
}

// copy makes file b a copy of file a, named as its rotation unless it has a name.
func (s *builder) copy(place history.Place) *builder {
	s.sizes[b], s.names[b] = s.sizes[a], cmp.Or(s.names[b], "a.1")
	return s.place(b, place).add(history.Event{Kind: history.Copied, File: b, Source: a})
}

// reboot cuts the power, and leaves file a with the text.
func (s *builder) reboot(text string) *builder {
	s.sizes[a] = len(text)
	return s.then(history.PowerLost).add(history.Event{Kind: history.Found, File: a, Place: history.Watched, Data: []byte(text)}).start()
}

func (s *builder) deliver(records ...string) *builder { return s.keyed("", 0, records...) }

func (s *builder) keyed(stream string, sequence uint64, records ...string) *builder {
	for i, record := range records {
		s.add(history.Event{Kind: history.Delivered, Data: []byte(record), Name: stream, Offset: sequence + uint64(i)})
	}
	return s
}

func (s *builder) settle() *builder { return s.then(history.Settling, history.Waited) }

func byteSlices(records []string) [][]byte {
	all := make([][]byte, len(records))
	for i, record := range records {
		all[i] = []byte(record)
	}
	return all
}

// A testCase is a history, and what checking it must give.
type testCase struct {
	name   string
	events *builder
	claims spec.Claims
	// want is the verdict and then the violated clauses.
	want string
	// counts is checked if it is not zero.
	counts spec.Counts
}

// decide gives the verdict of one history, by the checker that its first call asks for.
func decide(events history.History, claims spec.Claims) verdict.Result {
	policy, facts := verdict.Policy{Checker: check.Delivery}, verdict.Facts{Coverage: verdict.Coverage{Search: spec.NoSearch}}
	switch first := slices.IndexFunc(events, func(e history.Event) bool { return e.Kind.IsCall() }); {
	case first >= 0 && events[first].Kind >= history.TakeCalled:
		policy.Checker = check.Queues
	case first >= 0 || events.Index(history.Opening) >= 0:
		policy.Checker = check.Log
	}
	facts.Begin(policy, verdict.Judge(policy, &verdict.Run{Run: history.Run{History: events}, Claims: claims}))
	return verdict.Decide(policy, &facts)
}

func summary(r verdict.Result) string {
	words := []string{r.Verdict.String()}
	for _, v := range r.Violations {
		words = append(words, string(v.Clause))
	}
	return strings.Join(slices.Compact(words), " ")
}

func runCases(t *testing.T, cases []testCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			result := decide(c.events.history, c.claims)
			assert.Equal(t, c.want, summary(result), "%+v", result.Violations)
			if c.counts != (spec.Counts{}) {
				assert.Equal(t, c.counts, result.Run.Checked.Counts)
			}
		})
	}
}

var (
	atLeastOnce = spec.Claims{Delivery: spec.AtLeastOnce}
	everything  = spec.Claims{
		Delivery: spec.ExactlyOnceDelivery, PowerLoss: true, Ordered: true, RotateGrace: time.Hour,
		FindsRotated: true, FindsCopies: true, FindsMissed: true, ShipsEqualFiles: true, ShipsLastLine: true, ReadsInPlace: true, Buffers: true,
	}
)

// shipped is a running subject that has delivered the two lines of file a.
func shipped() *builder { return begin().create(a, "1\n2\n").start().deliver("1", "2").scan() }

// skipped is a subject that started after the first line of file a, and is owed the second.
func skipped() *builder {
	return begin().create(a, "1\n").then(history.Skipped).start().scan().write(a, "2\n").scan()
}
