package reports_test

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func skip(t *testing.T, reason string) {
	t.Helper()
	if os.Getenv("SHIPWRECK_NO_SKIP") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// A browser is headless Chromium, spoken to in the DevTools protocol over two pipes.
type browser struct {
	t        *testing.T
	commands *os.File
	replies  *bufio.Reader
	sent     int
	// complaints are uncaught errors, refusals by the page's policy and requests for anything.
	complaints []string
}

func startBrowser(t *testing.T) *browser {
	t.Helper()
	program := os.Getenv("CHROMIUM")
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if program == "" {
			program, _ = exec.LookPath(name)
		}
	}
	if program == "" {
		skip(t, "Chromium is not on PATH, and CHROMIUM does not name it")
	}
	profile := t.TempDir()
	cmd := exec.Command(program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+profile, "--window-size=1400,900",
		"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND", "--site-per-process", "--enable-features=IsolateSandboxedIframes")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // It will not start as root otherwise.
	}
	theirCommands, commands, err := os.Pipe()
	require.NoError(t, err)
	replies, theirReplies, err := os.Pipe()
	require.NoError(t, err)
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{theirCommands, theirReplies}, &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = append(os.Environ(), "XDG_CONFIG_HOME="+profile, "XDG_CACHE_HOME="+profile)
	require.NoError(t, cmd.Start())
	theirCommands.Close()
	theirReplies.Close()
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
		commands.Close()
		replies.Close()
	})
	require.NoError(t, replies.SetReadDeadline(time.Now().Add(3*time.Minute)))
	return &browser{t: t, commands: commands, replies: bufio.NewReader(replies)}
}

type params = map[string]any

// A reply has the fields of all the answers that the tests read.
type reply struct {
	TargetID, SessionID string
	TargetInfos         []struct{ TargetID, Type string }
	Result              struct{ Value string }
	ExceptionDetails    json.RawMessage
}

func (b *browser) call(session, method string, with params) reply {
	b.t.Helper()
	b.sent++
	command, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
	}{b.sent, session, method, with})
	require.NoError(b.t, err)
	_, err = b.commands.Write(append(command, 0))
	require.NoError(b.t, err)
	for {
		text, err := b.replies.ReadString(0)
		require.NoError(b.t, err)
		var message struct {
			ID     int
			Method string
			Params struct{ Type string }
			Result reply
			Error  json.RawMessage
		}
		require.NoError(b.t, json.Unmarshal([]byte(strings.TrimSuffix(text, "\x00")), &message))
		switch {
		case message.ID == b.sent:
			require.Empty(b.t, string(message.Error)+string(message.Result.ExceptionDetails), "%s", command)
			return message.Result
		case message.Method == "Runtime.exceptionThrown", message.Method == "Log.entryAdded",
			message.Method == "Network.requestWillBeSent" && message.Params.Type != "Document":
			b.complaints = append(b.complaints, text)
		}
	}
}

// A tab is a page or a frame.
type tab struct {
	*browser
	session string
}

func (b *browser) attach(target string) tab {
	session := b.call("", "Target.attachToTarget", params{"targetId": target, "flatten": true}).SessionID
	for _, domain := range []string{"Runtime", "Log", "Network"} {
		b.call(session, domain+".enable", nil)
	}
	return tab{b, session}
}

// run gives a subtest a tab of its own, of 1280 by 800 pixels.
func (b *browser) run(name string, test func(tab)) {
	parent := b.t
	parent.Run(name, func(t *testing.T) {
		b.t, b.complaints = t, nil
		target := b.call("", "Target.createTarget", params{"url": "about:blank"}).TargetID
		defer b.call("", "Target.closeTarget", params{"targetId": target})
		page := b.attach(target)
		page.call(page.session, "Emulation.setFocusEmulationEnabled", params{"enabled": true})
		page.resize(1280)
		test(page)
		assert.Empty(t, b.complaints)
	})
	b.t = parent
}

func (t tab) resize(width int) {
	t.call(t.session, "Emulation.setDeviceMetricsOverride", params{"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false})
}

// open loads a report that the tab does not show yet.
func (t tab) open(dir, fragment string) {
	t.load("Page.navigate", params{"url": "file://" + dir + "/report.html" + fragment})
}

func (t tab) load(method string, with params) {
	t.eval("window.stale = true")
	t.call(t.session, method, with)
	t.await(`!window.stale && document.readyState == "complete"`)
}

// press sends keys as a keyboard does, so that the browser acts on them too.
func (t tab) press(keys ...string) {
	for _, key := range keys {
		event := params{"type": "keyDown"}
		for prefix, bit := range map[string]int{"Control+": 2, "Shift+": 8} {
			if rest, held := strings.CutPrefix(key, prefix); held {
				key, event["modifiers"] = rest, bit
			}
		}
		event["key"], event["windowsVirtualKeyCode"] = key, map[string]int{"Tab": 9, "Enter": 13}[key]
		if key == "Enter" {
			event["text"] = "\r"
		}
		t.call(t.session, "Input.dispatchKeyEvent", event)
	}
}

// eval gives an expression's value as text. $ and $$ select one element and all.
func (t tab) eval(expression string) string {
	t.t.Helper()
	return t.call(t.session, "Runtime.evaluate", params{"expression": "String((" + expression + "))", "includeCommandLineAPI": true}).Result.Value
}

func (t tab) await(condition string) {
	t.t.Helper()
	for start := time.Now(); t.eval("!!("+condition+")") != "true"; time.Sleep(20 * time.Millisecond) {
		require.Less(t.t, time.Since(start), 30*time.Second, "waiting for %s", condition)
	}
}

func (b *browser) frame() tab {
	for ; ; time.Sleep(20 * time.Millisecond) {
		for _, target := range b.call("", "Target.getTargets", nil).TargetInfos {
			if target.Type == "iframe" {
				return b.attach(target.TargetID)
			}
		}
	}
}
