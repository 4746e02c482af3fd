package scenarios

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// shellLog never syncs, and keeps each record as a line of hexadecimal. It runs its
// misbehaviour once it has answered the append of a long record, which no control has. There,
// nth tells how often that has happened in any run, and a read leaves out the first
// `hidden` records.
const shellLog = `
log=$1/log notes=$2 misbehaviour=$3 hidden=0
nth() { n=1; until mkdir "$notes/$n" 2>/dev/null; do n=$((n+1)); done; [ "$n" -eq "$1" ]; }
echo shipwreck-log 1
while read -r id verb rest; do
	case $verb in
	open) : >>"$log" ;;
	append)
		offset=$(($(wc -l <"$log")))
		printf '%s\n' $rest >>"$log"
		echo "$id ok $offset"
		[ ${#rest} -lt 800 ] || eval "$misbehaviour"
		continue ;;
	read) awk -v id="$id" -v from="$rest" -v hidden=$hidden 'NR > from && NR > hidden { print id, "record", NR-1, $0 }' "$log" ;;
	esac
	echo "$id ok"
done`

func judgeShellLog(t *testing.T, misbehaviour string, s *script.Script, options Options) *Outcome {
	t.Helper()
	if err := machine.Available(); err != nil && os.Getenv("SHIPWRECK_NO_SKIP") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	prog := &subject.Program{Log: true, NoTrim: true, Command: []string{"sh", "-c", shellLog, "sh", "{{.State}}", t.TempDir(), misbehaviour}}
	subj := &subject.Subject{Name: "shell", Program: prog, Claims: spec.Claims{PowerLoss: s.Image != nil}}
	outcomes, err := RunAll(t.Context(), []Case{{subj, &Scenario{script: s}}}, options, nil)
	require.NoError(t, err)
	require.False(t, outcomes[0].ControlFailed, outcomes[0].Reason)
	return outcomes[0]
}

func mustParse(t *testing.T, text string) *script.Script {
	t.Helper()
	s, err := kinds.Parse("test", []byte(text))
	require.NoError(t, err)
	return s
}

const longAppend = "start\nappend 1 size=500\n"

func TestWhatALogCannotGetAwayWith(t *testing.T) {
	t.Parallel()
	const powerLoss, fewStates = "powerloss\nstart\n", 20
	for name, c := range map[string]struct {
		misbehaviour, scenario string
		states                 int
		verdict                spec.Verdict
		says                   string
	}{
		"nothing wrong":                   {":", longAppend + "clients 1 calls=30\n", AsWritten, spec.Pass, ""},
		"a loss before the power goes":    {"hidden=1", longAppend + "read\n" + powerLoss, AsWritten, spec.Fail, "before any power loss, 1 of 1"},
		"a limit that is a fail at times": {"nth 2 && hidden=1", longAppend + "read\n" + powerLoss, AsWritten, spec.Fail, "before any power loss"},
		"a state that was never staged":   {"hidden=1", longAppend + "read\nkill\ntamper 1 nuls\nstart\n", AsWritten, spec.Fail, "linearizable"},
		"a fault that never fired":        {"hidden=1", "fault EIO sync @state pages=revert\n" + longAppend + "read\n", AsWritten, spec.Fail, "linearizable"},
		"a trim that it was never sent":   {"hidden=1", "start\nclients 1 calls=30\nappend 1 size=500\nread\nstop\n", AsWritten, spec.Fail, "linearizable"},
		"an exit between calls":           {"exit 3", longAppend + "wait 2s\nkill\nstart\n", AsWritten, spec.Fail, "exit status 3"},
		"a breach in the first run only":  {"nth 1 && echo oops", longAppend, fewStates, spec.Inconclusive, `wrote "oops"`},
		// It shows the NULs of a torn write as they are.
		"a breach in one recovery": {":", longAppend, fewStates, spec.Inconclusive, "the driver wrote"},
	} {
		t.Run(name, func(t *testing.T) {
			o := judgeShellLog(t, c.misbehaviour, mustParse(t, c.scenario), Options{States: c.states})
			assert.Equal(t, c.verdict.String(), o.Verdict.String())
			assert.Contains(t, fmt.Sprint(o.Reason, o.Breaks), c.says)
		})
	}
}

func TestAnUnsupportedCaseTellsTheLimitsOfAnyOfItsRuns(t *testing.T) {
	s := mustParse(t, "start\npowerloss\nstart\nfault EIO sync @state\nappend 1 size=500\nread\n")
	o := judgeShellLog(t, "nth 2 && hidden=1", s, Options{})
	assert.Equal(t, spec.Unsupported, o.Verdict)
	assert.Equal(t, "it made no call that this step applies to: fault EIO sync @state; the other steps showed a limit: linearizable", o.Reason)
	assert.Len(t, o.Breaks, 1)
	assert.NotNil(t, o.Evidence)
	assert.NotEmpty(t, o.Saved)
}

func TestAReplayThatMissesItsCrashIsNoPass(t *testing.T) {
	for label, want := range map[string]spec.Verdict{"crash before write": spec.Pass, "crash before rename": spec.Inconclusive} {
		s := mustParse(t, longAppend)
		s.Choices = []faults.Choice{{Label: label, Value: int(play.Kill)}}
		assert.Equal(t, want, judgeShellLog(t, ":", s, Options{Choices: faults.Saved(s.Choices, nil)}).Verdict, label)
	}
}

// The file must never change: every later release has to open it.
func TestAVersion2FailureReplaysFromItsImage(t *testing.T) {
	saved, err := Load("testdata/v2/lost-append.scenario")
	require.NoError(t, err)
	o := judgeShellLog(t, ":", saved.script, Options{Choices: faults.Benign()})
	assert.Equal(t, spec.Fail, o.Verdict)
	assert.Equal(t, saved.Broke(), o.Broken)
	assert.Contains(t, o.Breaks[0].Detail, `"record 1."`)
}
