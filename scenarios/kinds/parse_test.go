package kinds

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/kinds/shipper"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

func TestMistakesNameFileLineAndNearestWord(t *testing.T) {
	for text, want := range map[string]string{
		"start\nwrit app.log 3":                  `x:2: unknown step "writ"; did you mean "write"?`,
		"Write app.log 3":                        `x:1: unknown step "Write"; did you mean "write"?`,
		"write app.log 3 sise=9":                 `x:1: unknown option "sise"; did you mean "size"?`,
		"write app.log 3 size":                   `x:1: option size needs a value`,
		"write app.log 3 same=1":                 `x:1: option same takes no value`,
		"write app.log three":                    `x:1: the count must be a whole number from 0 to 1000000, not "three"`,
		"write app.log":                          `x:1: a number is missing; the form is: write PATH COUNT|"TEXT"`,
		"write app.log \"open":                   `x:1: bad quoted text`,
		"write app.log “hello”":                  `x:1: text goes between straight double quotes`,
		"write ../app.log 1":                     `x:1: path "../app.log" must name something inside the log directory`,
		"symlink /etc/passwd app.log":            `x:1: path "/etc/passwd" must name something inside`,
		"pause now":                              `x:1: too many words; the form is: pause`,
		"wait 5":                                 `x:1: "5" is not a duration`,
		"await app.log":                          `x:1: "app.log" names no line`,
		"sink dwon":                              `x:1: unknown sink state "dwon"; did you mean "down"?`,
		"fault EOI read app.log":                 `x:1: unknown error "EOI"; did you mean "EIO"?`,
		"fault short write app.log":              `x:1: only a read can be short`,
		"kill at=snyc":                           `x:1: unknown moment "snyc"; did you mean "sync"?`,
		"encoding utf16le\nstart":                `x:1: unknown encoding "utf16le"; did you mean "utf-16le"?`,
		"watch a\nwatch b\nstart":                `x:2: watch is already set on line 1`,
		"watch [\nstart":                         `x:1: "[" is not a valid glob`,
		"format 3\nstart":                        `x:1: format 3 is from a newer shipwreck`,
		"write app.log 1\nappend 1":              `x:2: this cannot share a scenario with line 1`,
		"retire delete\nsync app.log":            `x:1: this cannot share a scenario with line 2`,
		"start\nput a 1":                         `x:2: a scenario for queues needs a line that names them`,
		"append 1 partition=1":                   `x:1: there is no partition 1`,
		"queues in,out\nstart without=ot":        `x:2: unknown queue "ot"; did you mean "out"?`,
		"repeat 2\nstart":                        `x:1: repeat needs some steps, and then end`,
		"start\nend":                             `x:2: end has no repeat`,
		"race 1 1\nstart":                        `x:1: race must be followed`,
		"linger 1h 1m":                           `x:1: the wait on a real clock may be 30s at most`,
		"backlog app.log 9 3":                    `x:1: the real backlog may not be the smaller`,
		"backlog app.log 1 900000 size=900":      `x:1: the scenario writes more than the limit`,
		"s\x00t\x00a\x00r\x00t\x00":              `x:1: the text has NUL bytes`,
		"# nothing":                              `x: the scenario has no steps`,
		"write app.log 900000 size=900000":       `x:1: the scenario writes more than the limit`,
		"repeat 999\nrepeat 999\nwait\nend\nend": `more than the limit of 100000 steps`,
		strings.Repeat("repeat 1\n", 5) + "wait\n" + strings.Repeat("end\n", 5): `x:5: repeats nest deeper`,
	} {
		_, err := Parse("x", []byte(text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestShortFilesCannotAskForEndlessWork(t *testing.T) {
	_, err := Parse("x", []byte("repeat 99999\nwait # $i"+strings.Repeat(".", 1<<20)+"\nend"))
	require.ErrorContains(t, err, "x:2: larger than the limit of 64 MiB once repeats are expanded")
	_, err = Parse("x", []byte("start\nwatch "+strings.Repeat("{,}", 60)+"x"))
	require.ErrorContains(t, err, "more than the limit of 4096 ways")
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	const clean = "# Why.\nwatch 日志*\nwrite 日志 \"a # b\\n\" first=1 # comment\nstart\n"
	want, err := Parse("x", []byte(clean))
	require.NoError(t, err)
	require.Len(t, want.Steps, 2)
	assert.Equal(t, "a # b\n", want.Steps[0].Text)

	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"CRLF": crlf, "CR": strings.ReplaceAll(clean, "\n", "\r"), "BOM": "\ufeff" + clean, "UTF-16": utf16,
		"spaces": strings.ReplaceAll(clean, "\n", " \t\n\u00a0"), "no last newline": strings.TrimSpace(clean),
	} {
		got, err := Parse("x", []byte(text))
		require.NoError(t, err, name)
		assert.Equal(t, want.Steps, got.Steps, name)
		assert.Equal(t, want.Setup, got.Setup, name)
		assert.Equal(t, "Why.", got.Summary, name)
	}
}

func TestPinsSurviveSavingAndReplaceOlderOnes(t *testing.T) {
	s, err := Parse("x", []byte("subject old\nchoose crash 1 1\nwrite app.log 1"))
	require.NoError(t, err)
	pins := script.Replay{
		Scenario: "a/b", Subject: "my \"shipper\".yaml", Profile: "ext4", Broke: []spec.Clause{spec.NoLoss}, DropsSteps: true,
		Choices: []faults.Choice{{Label: "power-loss-1 size of /a b", Nth: 0, Value: 3}},
		Bodies:  [][]byte{[]byte("\xff\x1b[2J\r# not a comment")},
	}
	again, err := Parse("x", s.Pinned(pins))
	require.NoError(t, err)
	assert.Equal(t, pins, again.Replay)
	assert.Len(t, again.Steps, 1)
}

func TestNeeds(t *testing.T) {
	s, err := Parse("x", []byte("watch app*\nencoding GBK\nwrite app 1\ngzip app app.gz\nwrite other 1\nkill at=sync\nwait 1m\nsink down"))
	require.NoError(t, err)
	assert.Equal(t, []spec.Feature{spec.FeatureEncoding, spec.FeatureGzip}, Of(s).Features(s))
	assert.ElementsMatch(t, []spec.Capability{spec.DiskCalls, spec.LongWaits, spec.SinkFaults}, s.Capabilities())
	assert.Equal(t, []string{"app", "app.gz"}, shipper.WatchedPaths(s))
	assert.Equal(t, verdict.RotatesInsideGlob, Of(s).Unsupported(s, &subject.Subject{Rotated: subject.Outside}).Code)

	s, err = Parse("x", []byte("watch now/*.log\nwrite v1/app.log 1\nsymlink v1 now"))
	require.NoError(t, err)
	assert.Equal(t, []string{"now/app.log"}, shipper.WatchedPaths(s))
}
