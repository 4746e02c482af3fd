package scenarios_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults/mount"
	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/internal/slow"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

// A shopConfig is the configuration of a shipper that knows nothing of shipwreck.
type shopConfig struct {
	Glob, State, URL string
	// Poll and Retry are how long it rests after a scan and after an error.
	Poll, Retry time.Duration
	// Discover is how often it looks for new files, and Fragile has it exit when one has gone.
	Discover time.Duration
	Fragile  bool
}

// The test binary is also that shipper: shop-shipper CONFIG. It sends each line of the files that
// the glob matches in a JSON document, and notes in its state which it has sent.
func init() {
	if len(os.Args) != 3 || os.Args[1] != "shop-shipper" {
		return
	}
	check := func(err error) {
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
	var c shopConfig
	text, err := os.ReadFile(os.Args[2])
	check(errors.Join(err, json.Unmarshal(text, &c)))
	state, err := os.OpenFile(c.State, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o644)
	check(err)
	sent, _ := os.ReadFile(c.State)
	var names []string
	for looked := (time.Time{}); ; time.Sleep(c.Poll) {
		for _, name := range names {
			if _, err := os.Stat(name); c.Fragile {
				check(err)
			}
		}
		if time.Since(looked) >= c.Discover {
			names, _ = filepath.Glob(c.Glob)
			looked = time.Now()
		}
		for _, name := range names {
			data, err := os.ReadFile(name)
			if err != nil {
				names = nil
			}
			for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
				for !bytes.Contains(sent, line) {
					if status, _, _ := postJSON(c.URL, `{"host":"web-1","event":{"original":%s}}`, string(line[:len(line)-1])); status != http.StatusOK {
						time.Sleep(c.Retry)
						continue
					}
					sent = append(sent, line...)
					_, _ = state.Write(line)
				}
			}
		}
	}
}

func need(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		require.Empty(t, os.Getenv("SHIPWRECK_NO_SKIP"), "cannot skip: %v", err)
		t.Skip(err)
	}
}

// judgeShop plays scenarios, which are names from the catalogue or else steps, for a manifest with these further keys.
func judgeShop(t *testing.T, config shopConfig, keys string, played ...string) []*scenarios.Outcome {
	t.Helper()
	dir := t.TempDir()
	config.Poll, config.Retry = max(config.Poll, 20*time.Millisecond), max(config.Retry, 20*time.Millisecond)
	text, err := json.Marshal(config)
	require.NoError(t, errors.Join(err, os.WriteFile(dir+"/shop.json", text, 0o600), os.WriteFile(dir+"/m.yaml", []byte(`name: shop
command: [/proc/self/exe, shop-shipper, /etc/shipwreck-test/shop.json]
files: {/etc/shipwreck-test/shop.json: shop.json}
`+keys), 0o600)))
	subj, err := subjects.Load(dir + "/m.yaml")
	require.NoError(t, err)
	var cases []scenarios.Case
	for _, steps := range played {
		s, err := scenarios.Parse("test", []byte(steps))
		if err != nil {
			s = named(t, steps)
		}
		cases = append(cases, scenarios.Case{Subject: subj, Scenario: s})
	}
	outcomes, err := scenarios.RunAll(t.Context(), cases, scenarios.Options{States: scenarios.AsWritten}, nil)
	require.NoError(t, err)
	return outcomes
}

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	all := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(name) // A directory has none.
		all[name] = string(data)
		return err
	}))
	return all
}

func TestAPipelineLeavesTheMachinesFilesAndListenerAlone(t *testing.T) {
	t.Parallel()
	need(t, process.CanIsolate())
	machine := t.TempDir()
	for name, text := range map[string]string{"log/orders-app.json": "a real order\n", "lib/sent": "a real position\n", "kept": "kept\n"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(machine, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(machine, name), []byte(text), 0o644))
	}
	before := contents(t, machine)
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer listener.Close()

	config := shopConfig{Glob: machine + "/log/orders-*", State: machine + "/lib/sent", URL: fmt.Sprintf("http://%s/", listener.Addr())}
	outcomes := judgeShop(t, config, strings.NewReplacer("MACHINE", machine, "ADDRESS", listener.Addr().String()).Replace(`
logs: MACHINE/log/orders-*.json
state: MACHINE/lib
sink: http-json
sink_address: ADDRESS
rotate: [sh, -c, 'cd MACHINE; rm -f kept; mv log/orders-app.json log/orders-app.json.1']
claims: {scan_interval: 100ms}`), "yours/at-rest")

	assert.Equal(t, spec.Pass, outcomes[0].Verdict, "%s %+v", outcomes[0].Reason, outcomes[0].Breaks)
	assert.Equal(t, 8, outcomes[0].Owed)
	assert.Equal(t, before, contents(t, machine))
	require.NoError(t, listener.SetDeadline(time.Now().Add(10*time.Millisecond)))
	_, err = listener.Accept()
	assert.ErrorIs(t, err, os.ErrDeadlineExceeded, "the machine's own listener got a connection")
}

var overTLS = shopConfig{Glob: "/var/log/shop/orders-*", State: "/var/lib/shop/sent", URL: "https://search.example.test/"}

const overTLSKeys = `
logs: /var/log/shop/orders-*.json
line: '{"at":"{{.Time}}","msg":"{{.Text}}"}'
state: /var/lib/shop
sink: http-json
sink_address: search.example.test:443
`

func TestAPipelineOverTLSAndOnTheMount(t *testing.T) {
	t.Parallel()
	need(t, errors.Join(process.CanIsolate(), mount.Available()))
	steps := "write app.log 2\nstart\nawait app.log#2\nsync app.log\npowerloss\ndisk new-device\nwrite app.log 2\nstart\n"
	o := judgeShop(t, overTLS, overTLSKeys+"claims: {scan_interval: 100ms, power_loss: true}", steps)[0]
	assert.Contains(t, []spec.Verdict{spec.Pass, spec.Limit}, o.Verdict, "%s %+v", o.Reason, o.Breaks)
	assert.Equal(t, 4, o.Owed)
	assert.Zero(t, o.Lost+o.Corrupt)
}

// sideBySide runs cases that only wait, which parallel tests would have take turns.
func sideBySide(t *testing.T, cases map[string]func(*testing.T)) {
	t.Helper()
	var running sync.WaitGroup
	for name, test := range cases {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

func TestPipelinesThatWaitOutTimers(t *testing.T) {
	t.Parallel()
	slow.Test(t)
	need(t, process.CanIsolate())
	sideBySide(t, map[string]func(*testing.T){
		"rotation": whatItsRotationLosesIsAFail, "intervals": itsIntervalsAreMeasured, "control": aFailedControlRunNamesTheKeyToChange, "manual": theManualsPipeline,
		"exit": onlyASignalExcusesAnExitAtARotation, "logrotate": logrotateGetsItsDirectoryAndItsUser,
	})
}

func whatItsRotationLosesIsAFail(t *testing.T) {
	t.Helper()
	rotating := func(command string, want spec.Verdict, reason string) func(*testing.T) {
		return func(t *testing.T) {
			t.Helper()
			keys := fmt.Sprintf("rotate: [sh, -c, 'cd /var/log/shop; %s']\nclaims: {delivery: best-effort, scan_interval: 100ms}", command)
			o := judgeShop(t, overTLS, overTLSKeys+keys, "yours/while-stopped")[0]
			assert.Equal(t, want, o.Verdict, "%s %+v", o.Reason, o.Breaks)
			assert.Contains(t, o.Reason, reason)
		}
	}
	sideBySide(t, map[string]func(*testing.T){
		"kept in the glob": rotating("mv orders-app.json orders-app.json.1; kill -HUP 99999", spec.Pass, ""),
		"moved out":        rotating("mv orders-app.json old", spec.Fail, ""),
		"emptied":          rotating(": >orders-app.json", spec.Fail, ""),
		"left alone":       rotating("true", spec.Inconclusive, "for /var/log/shop/orders-app.json: the command neither replaced nor emptied that"),
		"broken":           rotating("echo bad rules; exit 3", spec.Inconclusive, `(exit status 3: "bad rules")`),
	})
}

func logrotateGetsItsDirectoryAndItsUser(t *testing.T) {
	t.Helper()
	_, err := exec.LookPath("logrotate")
	if need(t, err); os.Geteuid() != 0 {
		need(t, errors.New("it takes root to change the user"))
	}
	keys := `directories: /var/log/old
log_owner: nobody:nogroup
rotate: [sh, -c, 'printf "/var/log/shop/*.json {\nrotate 1\nsu nobody nogroup\nolddir /var/log/old\n}" >/run/rules; logrotate -f /run/rules']
claims: {scan_interval: 100ms}`
	o := judgeShop(t, overTLS, overTLSKeys+keys, "yours/at-rest")[0]
	assert.Equal(t, spec.Pass, o.Verdict, "%s %+v", o.Reason, o.Breaks)
}

func onlyASignalExcusesAnExitAtARotation(t *testing.T) {
	t.Helper()
	ends := func(fragile bool, command string, want spec.Verdict) func(*testing.T) {
		return func(t *testing.T) {
			t.Helper()
			config := overTLS
			config.Fragile = fragile
			keys := fmt.Sprintf("rotate: [sh, -c, 'cd /var/log/shop; mv orders-app.json orders-app.json.1; %s']\nclaims: {scan_interval: 100ms}", command)
			o := judgeShop(t, config, overTLSKeys+keys, "yours/at-rest")[0]
			assert.Equal(t, want, o.Verdict, "%s %+v", o.Reason, o.Breaks)
		}
	}
	sideBySide(t, map[string]func(*testing.T){"by itself": ends(true, "true", spec.Fail), "restarted": ends(false, "kill -TERM -1", spec.Pass)})
}

func itsIntervalsAreMeasured(t *testing.T) {
	t.Helper()
	passes := func(poll, retry, discover time.Duration, steps string) func(*testing.T) {
		return func(t *testing.T) {
			t.Helper()
			config := overTLS
			config.Poll, config.Retry, config.Discover = poll, retry, discover
			o := judgeShop(t, config, overTLSKeys, steps)[0]
			assert.Equal(t, spec.Pass, o.Verdict, "%s %+v", o.Reason, o.Breaks)
		}
	}
	sideBySide(t, map[string]func(*testing.T){
		"scan":      passes(8*time.Second, 0, 0, "start\nwait 1s\nwrite app.log 1\n"),
		"discovery": passes(0, 0, 10*time.Second, "start\nwait 1s\nwrite app.log 1\n"),
		"retry":     passes(0, 40*time.Second, 0, "sink down\nwrite app.log 1\nstart\nsink up\n"),
	})
}

func aFailedControlRunNamesTheKeyToChange(t *testing.T) {
	t.Helper()
	says := func(right, wrong, want string) func(*testing.T) {
		return func(t *testing.T) {
			t.Helper()
			o := judgeShop(t, overTLS, strings.Replace(overTLSKeys, right, wrong, 1)+"claims: {scan_interval: 100ms}", "basic/existing-lines")[0]
			assert.Equal(t, spec.Inconclusive, o.Verdict)
			assert.Contains(t, o.Reason, want)
		}
	}
	sideBySide(t, map[string]func(*testing.T){
		"logs":  says("log/shop", "log/store", "did not open /var/log/store/orders-app.json, but tried /var/log/shop: make logs name"),
		"state": says("lib/shop", "lib/store", "It tried to write /var/lib/shop/sent, which is read-only: add /var/lib/shop to state"),
		"name":  says("search.", "logs.", "It connected to search.example.test:443, and the sink is at logs.example.test:443: set sink_address"),
		"port":  says(":443", ":9200", "It connected to search.example.test:443, and the sink is at search.example.test:9200"),
		"service": func(t *testing.T) {
			t.Helper()
			config := overTLS
			config.URL += "services/collector"
			o := judgeShop(t, config, overTLSKeys+"claims: {scan_interval: 100ms}", "basic/existing-lines")[0]
			assert.Contains(t, o.Reason, "set sink to splunk-hec")
		},
		"sink": says("http-json", "relp", `It sent "POST / HTTP/1.1": set sink to http-json`),
	})
}

func TestWithNoIsolationAPipelineIsRefused(t *testing.T) {
	t.Parallel()
	if os.Getenv("SHIPWRECK_TEST_REFUSED") != "" {
		ran := filepath.Join(t.TempDir(), "ran")
		o := judgeShop(t, overTLS, fmt.Sprintf("%sversion: [touch, %s]", overTLSKeys, ran), "basic/existing-lines")[0]
		assert.Equal(t, spec.Inconclusive, o.Verdict)
		assert.Regexp(t, "runs only in isolation.*operation not permitted.*--cap-add SYS_ADMIN", o.Reason)
		assert.NoFileExists(t, ran)
		return
	}
	if os.Geteuid() != 0 {
		need(t, errors.New("it takes root to be as root is in a container"))
	}
	self, err := os.Executable()
	require.NoError(t, err)
	again := exec.CommandContext(t.Context(), "setpriv", "--bounding-set=-sys_admin", "--inh-caps=-sys_admin", self, "-test.run", "^"+t.Name()+"$")
	need(t, again.Err)
	again.Env = append(os.Environ(), "SHIPWRECK_TEST_REFUSED=1")
	out, err := again.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func theManualsPipeline(t *testing.T) {
	t.Helper()
	_, noRsyslog := exec.LookPath("rsyslogd")
	_, noLogrotate := exec.LookPath("logrotate")
	need(t, errors.Join(noRsyslog, noLogrotate))
	const dir = "../docs/pipelines/rsyslog"
	before := contents(t, dir)
	manual, err := os.ReadFile("../docs/testing-a-pipeline.md")
	require.NoError(t, err)
	assert.Contains(t, string(manual), before[dir+"/shop.yaml"])
	assert.LessOrEqual(t, strings.Count(before[dir+"/shop.yaml"], "\n"), 10)
	subj, err := subjects.Load(dir + "/shop.yaml")
	require.NoError(t, err)
	want := map[string]spec.Verdict{"basic/existing-lines": spec.Pass, "yours/at-rest": spec.Pass, "yours/while-stopped": spec.Fail}
	var cases []scenarios.Case
	for name := range want {
		cases = append(cases, scenarios.Case{Subject: subj, Scenario: named(t, name)})
	}
	outcomes, err := scenarios.RunAll(t.Context(), cases, scenarios.Options{States: scenarios.AsWritten}, nil)
	require.NoError(t, err)
	for _, o := range outcomes {
		assert.Equal(t, want[o.Scenario], o.Verdict, "%s: %s %+v", o.Scenario, o.Reason, o.Breaks)
		assert.Zero(t, o.Corrupt+o.Repeated, o.Scenario)
	}
	assert.Equal(t, before, contents(t, dir))
}
