package fuzz_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/manifest"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// FuzzText is for what users write: files, patterns and addresses.
func FuzzText(f *testing.F) {
	fuzzParsers(f,
		parser{"scenario", scenarioSeeds, checkScenario},
		parser{"manifest", manifestSeeds, checkManifest},
		parser{"user text", []string{"one\r\ntwo\r", "\uFEFF上海\r👃\r", "\xff\xfea\x00\n\x00", "\x1b[2J\u202e\xff\t\"\\"}, checkUserText},
		parser{"fault rule", ruleSeeds, checkRule},
		parser{"glob", globSeeds, checkGlob},
		parser{"sink address", addressSeeds, checkAddress},
		parser{"Flume's positions", flumeSeeds, checkFlume},
		parser{"metrics address", []string{"127.0.0.1:9", "localhost:0", "[::1]:65535", ":9", "0.0.0.0:9"}, checkMetricsAddress},
		parser{"corpus", []string{"one\r\n \n\x1f\x8btwo\n\xffthree", "\xff\xfea\x00\n\x00", "a\x00b\x00\n\x00", "\x1f\x8b\x08"}, checkCorpus},
	)
}

var scenarioSeeds = []string{
	"# A summary\n# in two lines.\n\nwatch \"a b/*.log\"\nrepeat 2\n write \"a b/$i.log\" 3 size=20 emoji # why\nend\nstart\nawait \"a b/1.log#2\"\nkill at=ack\n",
	"write a.log 2 first=-3\nstart\nrace 3 2\nfinish a.log\nrename a.log a.1\nfault short read *.log cut=7 once\ngzip a.1 a.gz\nheal\nsink down\nwait 2s\n",
	"encoding utf-16le\nmax-line 16\ndecode ignore\nretire track\nspool a \"\\xff\\n\" yields=\"x\" yields=nothing\nstart limit=20\nawait-retired a\n",
	"framing cri\nskip-to-end\ncri a.log stdout P \"x\"\nflood a.log 2\ncopy a.log b\nlink b c\nsymlink c d\nbackdate . 1h\ntruncate b\ndisk coarse 2s\n",
	"format 1\npartitions 2\nretain age 5s\nstart\nappend 4 batch=2 partition=1\nresend partition=1\nwait 9s\nexpired 1\ntamper 1 flip\npowerloss\n" +
		"scenario \"x/y\"\nsubject reference\nprofile ext4\ngenerated\nbroke no-loss\nchoose \"crash\" 3 2\nbody \"\\x00\"\n",
	"queues a,b\nstart without=b\nput a 2\nmove a a 1 rewrite\nclients 2 calls=3\nfault EIO sync @state pages=late skip=1\nabort a 1\nlist\nstop\n",
}

// asSaved is text as other editors would save it.
func asSaved(t *testing.T, text []byte) (variants [][]byte) {
	t.Helper()
	if !utf8.Valid(text) || bytes.ContainsAny(text, "\x00\r\uFEFF") {
		return nil
	}
	marked := append([]byte("\uFEFF"), text...)
	variants = [][]byte{marked, bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")), bytes.ReplaceAll(text, []byte("\n"), []byte("\r"))}
	for _, enc := range []encoding.Encoding{utf16LE, utf16BE} {
		wide, err := enc.NewEncoder().Bytes(marked)
		require.NoError(t, err)
		variants = append(variants, wide)
	}
	return variants
}

func someVariant(t *testing.T, text []byte) []byte {
	t.Helper()
	if variants := asSaved(t, text); variants != nil {
		return variants[len(text)%len(variants)]
	}
	return text
}

var (
	// Scenarios near the limits are legal, but so slow that they would take the whole
	// run. The parser's own tests have them.
	manyRounds = regexp.MustCompile(`repeat\W+\d{3}|(?s:repeat.*){3}`)
	muchWork   = regexp.MustCompile(`(?:\d|\$i){3}|\d[hm]\b|lines=\d\d|\\`)
)

func checkScenario(t *testing.T, text []byte) {
	t.Helper()
	const file = "fuzz.scenario"
	cleaned := usertext.Clean(text)
	if manyRounds.Match(cleaned) {
		return
	}
	requirePlace := func(err error) {
		var mistake *script.Error
		require.ErrorAs(t, err, &mistake)
		require.Equal(t, file, mistake.File)
		require.LessOrEqual(t, mistake.Line, bytes.Count(cleaned, []byte("\n"))+1)
	}
	parsed, err := kinds.Parse(file, text)
	variant, variantErr := kinds.Parse(file, someVariant(t, text))
	require.Equal(t, err, variantErr, "the way it was saved mattered")
	if err != nil {
		requirePlace(err)
		return
	}
	require.Equal(t, parsed, variant, "the way it was saved mattered")

	// The input also stands in for all that a run can put in the pins.
	odd := script.Replay{Scenario: string(text), Subject: string(text), Bodies: [][]byte{text}, Choices: []faults.Choice{{Label: string(text), Value: 1}}}
	for _, run := range []script.Replay{parsed.Replay, odd} {
		again, err := kinds.Parse(file, parsed.Pinned(run))
		require.NoError(t, err)
		require.Equal(t, run, again.Replay)
		require.Equal(t, parsed.Kind, again.Kind)
		require.Equal(t, parsed.Setup, again.Setup)
		require.Len(t, again.Steps, len(parsed.Steps))
		for i, step := range again.Steps {
			step.Line = parsed.Steps[i].Line
			require.Equal(t, parsed.Steps[i], step)
		}
	}
	if len(parsed.Steps) <= 30 && !muchWork.Match(cleaned) {
		if _, err := scenarios.Parse(file, text); err != nil {
			requirePlace(err)
		}
	}
}

var manifestSeeds = []string{
	"name: a\ncommand: [a, null, \"{{.Glob}}\"]\nsink: http-lines\n",
	"format: 1\nname: &n my shipper\nsummary: *n\ncommand:\n  - run\n  - '{{if .Setup.CRI}}--cri{{end}}'\nsink: http-lines\n" +
		"config: |\n  port {{.SinkPort}}\n  {{range .Files}}{{.}}{{end}}\nfeatures: [gzip]\nrotated_files: outside\n",
	"{name: a, command: [a], sink: http-lines, claims: {delivery: at-least-once, max_repeats: 1_000, power_loss: true, ordered: no,\n" +
		" scan_interval: 250ms, rotate_grace: 2s, max_line: {bytes: 64, then: split}, normalises: [cr, bom]}}\n---\n",
	"```yaml\nname:\u00a0a\nclaims:\n\tordered: true\n```\n",
}

// A template runs for as long as its author asks, and parsing a manifest renders each once.
var costlyTemplate = regexp.MustCompile(`(?s)range.*range|(range|printf).*\d\d|\{\{\W*(define|block)`)

// checkManifest only parses. Nothing here may start the command.
func checkManifest(t *testing.T, text []byte) {
	t.Helper()
	const file = "fuzz.yaml"
	if costlyTemplate.Match(usertext.Clean(text)) {
		return
	}
	subj, err := manifest.Parse(file, text, nil)
	variant, variantErr := manifest.Parse(file, someVariant(t, text), nil)
	require.Equal(t, err == nil, variantErr == nil, "the way it was saved mattered: %v", errors.Join(err, variantErr))
	if err != nil {
		require.True(t, strings.HasPrefix(err.Error(), file+":"), err)
		return
	}
	require.Equal(t, subj, variant, "the way it was saved mattered")

	// What was accepted must mean what it does to any other reader of YAML.
	var plain struct {
		Name, Sink string
		Command    []*string
		Claims     struct {
			Delivery  string
			PowerLoss bool `yaml:"power_loss"`
			Ordered   bool
		}
	}
	require.NoError(t, yaml.Unmarshal(usertext.Clean(text), &plain))
	require.Equal(t, plain.Name, subj.Name)
	require.Equal(t, plain.Sink, subj.Program.Sink)
	require.Len(t, subj.Program.Command, len(plain.Command))
	for i, argument := range plain.Command {
		// An argument such as null stays as it was typed.
		if argument != nil {
			require.Equal(t, *argument, subj.Program.Command[i])
		}
	}
	if plain.Claims.Delivery == "" && !subj.Program.Log {
		plain.Claims.Delivery = string(spec.AtLeastOnce)
	}
	require.Equal(t, plain.Claims.Delivery, string(subj.Claims.Delivery))
	require.Equal(t, plain.Claims.PowerLoss, subj.Claims.PowerLoss)
	require.Equal(t, plain.Claims.Ordered, subj.Claims.Ordered)
	require.NotEmpty(t, subj.Program.Command[0])
}

func checkUserText(t *testing.T, text []byte) {
	t.Helper()
	cleaned := usertext.Clean(text)
	for _, variant := range asSaved(t, text) {
		require.Equal(t, string(text), string(usertext.Clean(variant)), "saved as %q", variant)
	}
	if !bytes.ContainsAny(atMost(4, text), "\xfe\xff") {
		endless := strings.NewReplacer("\r", "", "\n", "")
		require.Equal(t, endless.Replace(strings.TrimPrefix(string(text), "\uFEFF")), endless.Replace(string(cleaned)), "more than line ends changed")
	}

	shown := usertext.Printable(string(text))
	require.True(t, utf8.ValidString(shown) && !strings.ContainsFunc(shown, func(r rune) bool { return !strconv.IsGraphic(r) }), "%q", shown)
	require.Equal(t, shown, usertext.Printable(shown))
	if !bytes.ContainsAny(text, `\"`) {
		meant, err := strconv.Unquote(`"` + shown + `"`)
		require.NoError(t, err)
		require.Equal(t, string(text), meant)
	}
}

func checkCorpus(t *testing.T, text []byte) {
	t.Helper()
	const gzipMagic = "\x1f\x8b"
	var want []string
	for line := range strings.SplitSeq(string(usertext.Clean(text)), "\n") {
		if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, gzipMagic) {
			want = append(want, line)
		}
	}
	file := filepath.Join(t.TempDir(), "corpus")
	for i, saved := range [][]byte{gzipped(t, text), text} {
		require.NoError(t, os.WriteFile(file, saved, 0o600))
		lines, err := scenarios.LoadCorpus(file)
		require.Equal(t, lines == nil, err != nil, "%v", err)
		if i > 0 && bytes.HasPrefix(text, []byte(gzipMagic)) {
			continue
		}
		if errors.Is(err, usertext.ErrNUL) {
			require.GreaterOrEqual(t, bytes.Count(usertext.Clean(text), []byte{0}), 2, "a corpus with few NULs was refused")
		} else {
			require.Equal(t, want, asStrings(lines))
		}
	}
}
