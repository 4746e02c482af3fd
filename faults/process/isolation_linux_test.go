package process

import (
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func isolatedSupervisor(t *testing.T, i Isolation) *Supervisor {
	t.Helper()
	need(t, CanIsolate())
	s, err := NewSupervisor(SupervisorOptions{Isolation: &i})
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

func TestIsolationChangesOnlyItsBinds(t *testing.T) {
	t.Parallel()
	machine, own := t.TempDir(), t.TempDir()
	require.NoError(t, os.Mkdir(machine+"/logs", 0o755))
	require.NoError(t, os.Symlink("kept", machine+"/linked"))
	for _, name := range []string{machine + "/logs/real.log", machine + "/kept", own + "/conf"} {
		require.NoError(t, os.WriteFile(name, []byte(filepath.Base(name)+"\n"), 0o644))
	}
	s := isolatedSupervisor(t, Isolation{Binds: []Bind{
		{own, machine + "/logs"}, {own + "/conf", machine + "/linked"}, {own + "/conf", machine + "/new/dir/conf"},
		{own, "/shipwreck-test/deep"}, {own + "/conf", "/etc/shipwreck-test.conf"}, {own, "/var/run/shipwreck-test"},
	}})
	said, err := say(s, shell(`cd `+machine+`; ls logs; cat kept linked new/dir/conf /etc/shipwreck-test.conf /run/shipwreck-test/conf
		echo made >logs/made; cat /shipwreck-test/deep/made; echo pid >/run/pid >/dev/stderr
		test -w /proc/sys/kernel/hostname && echo may change the kernel
		for f in kept added new/added /etc/added /added /var/added; do (echo changed >$f) 2>/dev/null && echo wrote $f; done`), Options{})
	require.NoError(t, err)
	assert.Equal(t, "conf\nkept\nconf\nconf\nconf\nconf\nmade\npid\n", said)
	assert.FileExists(t, own+"/made")
	left, _ := filepath.Glob(machine + "/*/*")
	assert.Equal(t, []string{machine + "/logs/real.log"}, left)
	assert.NoDirExists(t, "/shipwreck-test")
}

func TestIsolationHasItsOwnNetwork(t *testing.T) {
	t.Parallel()
	var config net.ListenConfig
	machines, err := config.Listen(t.Context(), "tcp4", "127.0.0.1:0")
	require.NoError(t, err)
	defer machines.Close()
	named := filepath.Join(t.TempDir(), "s")
	inFiles, err := config.Listen(t.Context(), "unix", named)
	require.NoError(t, err)
	defer inFiles.Close()
	documentation := netip.MustParseAddr("192.0.2.7")
	s := isolatedSupervisor(t, Isolation{Address: documentation})

	socket, err := s.Socket(syscall.SOCK_STREAM)
	require.NoError(t, err)
	defer socket.Close()
	err = syscall.Connect(int(socket.Fd()), &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: machines.Addr().(*net.TCPAddr).Port})
	require.ErrorIs(t, err, syscall.ECONNREFUSED)
	require.NoError(t, syscall.Bind(int(socket.Fd()), &syscall.SockaddrInet4{Addr: documentation.As4(), Port: 514}))
	said, err := say(s, shell(`test -S `+named+` || echo no socket; grep -c : /proc/net/route`), Options{})
	require.NoError(t, err)
	assert.Equal(t, "no socket\n0\n", said)
}

func TestACommandInsideSeesOnlyTheIsolatedProcesses(t *testing.T) {
	t.Parallel()
	_, err := exec.LookPath("nsenter")
	need(t, err)
	own := t.TempDir()
	s := isolatedSupervisor(t, Isolation{Binds: []Bind{{own, "/shipwreck-test"}}})
	ready, output := make(chan struct{}), new(strings.Builder)
	p, err := s.Start(shell(`trap 'echo hup; exit' HUP; trap 'echo usr1' USR1; echo $$ >/run/pid; echo; while :; do sleep 0.01; done`), Options{
		ReadStdout: func(r io.Reader) {
			_, _ = r.Read([]byte{0})
			close(ready)
			_, _ = io.Copy(output, r)
		},
	})
	require.NoError(t, err)
	<-ready
	p.SignalMain(syscall.SIGUSR1)
	inside, err := s.Inside(shell(`tr '\0' '\n' </proc/1/cmdline; : >/shipwreck-test/made; mount -t tmpfs t /run 2>/dev/null && echo mounted; sleep 0.1; kill -HUP $(cat /run/pid)`))
	require.NoError(t, err)
	said, err := say(newSupervisor(t), inside, Options{})
	require.NoError(t, err)
	require.Equal(t, supervisorName+"\n", said)
	<-p.LeaderDone()
	p.Close()
	assert.ElementsMatch(t, []string{"usr1", "hup"}, strings.Fields(output.String()))
	assert.FileExists(t, own+"/made")
}

func TestIsolationForAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		return // The other tests have just been that.
	}
	need(t, CanIsolate())
	self, _ := Executable()
	again := exec.CommandContext(t.Context(), self, "-test.run", "^TestIsolation(Changes|Has)|^TestACommandInside", "-test.v")
	again.Dir, again.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	again.Env = append(os.Environ(), "TMPDIR=/tmp")
	out, err := again.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func TestObservingSeesOpensAndConnections(t *testing.T) {
	t.Parallel()
	bash, err := exec.LookPath("bash")
	need(t, err)
	need(t, CanIsolate())
	s, err := NewSupervisor(SupervisorOptions{Isolation: &Isolation{}, Observe: FilesAndConnections | Signals})
	require.NoError(t, err)
	defer s.Close()
	var calls []Call
	_, err = say(s, Command{Path: bash, Args: []string{"bash", "-c", `cd /run; : >made; : </no/such; test -e /nor/this; kill -WINCH $$; : >/dev/tcp/127.0.0.9/514`}},
		Options{Observe: func(c Call) { calls = append(calls, c) }})
	require.NoError(t, err)
	assert.Subset(t, calls, []Call{{Path: "/run/made", Opens: true, Writes: true}, {Path: "/no/such", Opens: true}, {Path: "/nor/this"}, {Signal: syscall.SIGWINCH}, {Address: netip.MustParseAddrPort("127.0.0.9:514")}})
}
