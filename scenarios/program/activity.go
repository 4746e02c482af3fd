package program

import (
	"context"
	"net"
	"net/netip"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/sink"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// explain plays the start of a failed control run again, and adds what the shipper did to the
// failure. To watch it can disturb it, so no run that counts is watched.
func explain(ctx context.Context, c Case, failed controlResult) {
	cause := failed.failure.Reason.Cause
	explained := []verdict.Code{verdict.NothingArrived, verdict.SomeArrived, verdict.SinkComplained, verdict.JoinsLines, verdict.Died, verdict.CannotStore}
	if cause == nil || !slices.Contains(explained, cause.Code) || cause.Code == verdict.Died && cause.Death.Cause != verdict.Exited {
		return
	}
	p := c.Subject.Pipeline()
	a := &verdict.Activity{
		For: 2 * time.Second, Isolated: p.Isolated(), Listens: sink.Listens(c.Subject.Program.Sink), Exited: cause.Code == verdict.Died,
		Command: failed.run.Process.Args, Unshaped: p != nil && !p.HasShapes() && cause.Code == verdict.NothingArrived,
	}
	if a.Isolated {
		// A production configuration is slower to start than one that was written for a test.
		a.For = 10 * time.Second
	}
	c.observer, c.overtime = &observer{activity: a}, nil
	ctx, cancel := context.WithTimeout(ctx, a.For)
	defer cancel()
	_, _ = c.Play(ctx) // Only the observer matters, and the time usually runs out.
	run, hide := failed.run, c.observer.hide
	if hide == nil {
		return
	}
	greeting, _, _ := strings.Cut(hide(string(run.heard.Greeting)), "\n")
	a.Greeting, a.RefusedTLS = shortened(strings.TrimSuffix(greeting, "\r")), run.heard.RefusedTLS
	if cause.Code == verdict.NothingArrived {
		a.Foreign = shortened(hide(string(run.foreign)))
	}
	if a.BeganTLS = run.heard.BeganTLS; run.heard.Fits != c.Subject.Program.Sink && cause.Code != verdict.SomeArrived {
		a.OtherSink = run.heard.Fits
	}
	output := strings.TrimSpace(run.Process.Stderr)
	a.LastOutput, a.HoldsLastRecord = shortened(output[strings.LastIndexByte(output, '\n')+1:]), verdict.HoldsLastRecord(run.History)
	failed.failure.Reason.Activity = a
}

// The stop is when some shippers first store anything.
const stopControl = "control\nwrite app.log 1\nstart\nawait app.log#1\nstop\n"

// cannotStore is nil unless an isolated shipper has repeated lines after a clean restart, and is then
// seen to write where it may not. Its manifest lacks a directory, so the repeats are not its fault.
func cannotStore(ctx context.Context, restarted Case, restart controlResult) *verdict.ControlFailure {
	if !restarted.Subject.Pipeline().Isolated() || restart.run == nil {
		return nil
	}
	judged := verdict.Judge(restarted.policy(), &restart.run.Run)
	if judged.Checked.Repeated == 0 {
		return nil
	}
	restart.failure = &verdict.ControlFailure{Run: judged, Reason: &verdict.Reason{
		Code: verdict.ControlFailed, Control: verdict.Control{Restart: true}, Cause: &verdict.Reason{Code: verdict.CannotStore},
	}}
	restarted.Script = mustParse(stopControl)
	explain(ctx, fitted(restarted), restart)
	if a := restart.failure.Reason.Activity; a == nil || len(a.ReadOnly) == 0 {
		return nil
	}
	return restart.failure
}

func shortened(text string) string {
	const longest = 240
	if len(text) > longest {
		return strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return text
}

// An observer gathers a shipper's calls. Its methods do nothing if it is nil.
type observer struct {
	activity *verdict.Activity
	// hide is set once the activity is complete, if the calls could be seen.
	hide func(string) string

	mu   sync.Mutex
	seen []process.Call
	// names are those that it looked up, each of which got the address of its place among them.
	names []string
}

// mostObserved bounds the different calls, and the names.
const mostObserved = 2000

func (o *observer) calls() process.Calls {
	if o == nil {
		return 0
	}
	return process.FilesAndConnections
}

func (o *observer) observe(call process.Call) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.seen) < mostObserved && !slices.Contains(o.seen, call) {
		o.seen = append(o.seen, call)
	}
}

// standIn is an address at which nothing listens.
func standIn(nth int) netip.Addr { return netip.AddrFrom4([4]byte{127, 53, byte(nth >> 8), byte(nth)}) }

// answerLookups serves names in an isolated network until stop is called. The address that a name
// gets shows in the connection that follows, which tells the port as well.
func (o *observer) answerLookups(s *process.Supervisor) (stop func()) {
	stop = func() {}
	if o == nil || s == nil {
		return stop
	}
	// Without it, the activity lacks only the names.
	socket, err := s.Socket(syscall.SOCK_DGRAM)
	if err != nil {
		return stop
	}
	defer socket.Close()
	if syscall.Bind(int(socket.Fd()), &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: dnsPort}) != nil {
		return stop
	}
	conn, err := net.FilePacketConn(socket)
	if err != nil {
		return stop
	}
	go func() {
		for query := make([]byte, 1500); ; {
			n, from, err := conn.ReadFrom(query)
			if err != nil {
				return
			}
			_, _ = conn.WriteTo(o.answer(query[:n]), from)
		}
	}()
	return func() { conn.Close() }
}

const dnsPort = 53

func (o *observer) answer(query []byte) []byte {
	var m dnsmessage.Message
	if m.Unpack(query) != nil || len(m.Questions) != 1 {
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	q := m.Questions[0]
	if m.Response, m.RecursionAvailable, m.Additionals = true, true, nil; q.Type == dnsmessage.TypeA && len(o.names) < mostObserved {
		o.names = append(o.names, strings.TrimSuffix(q.Name.String(), "."))
		m.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: standIn(len(o.names)).As4()},
		}}
	}
	answer, _ := m.Pack() // It was read a moment ago.
	return answer
}

// systemFile matches what any program opens, whatever its configuration says.
var systemFile = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^/((proc|sys|dev|etc|usr|s?bin|lib\w*|run|var/run)(/|$)|$)|\.(so[.\d]*|pyc?|jar|rb)$|/(lib|python)[\w.-]*(/|$)`)
})

// conclude follows the end of the shipper's last process.
func (o *observer) conclude(w *shipperWorld) {
	if o == nil || len(o.seen) == 0 {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	a, f, p := o.activity, w.workDir, w.Subject.Pipeline()
	seen, sinkAt := f.asSeen(w.Subject.Program), netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), uint16(f.SinkPort))
	a.SinkAddress, o.hide = net.JoinHostPort(seen.SinkHost, strconv.Itoa(f.SinkPort)), f.Secrets.Hide
	own := []string{f.dir}
	if a.Isolated {
		own, sinkAt = slices.Concat(own, p.State, logDirs(p), []string{systemLogs, logrotateStatus, "/run", "/var/run", "/dev", "/proc"}), netip.AddrPortFrom(sinkIP(p), sinkAt.Port())
	}
	add := func(to *[]string, text string) {
		if text = o.hide(text); !slices.Contains(*to, text) {
			*to = append(*to, text)
		}
	}
	var logs []string
	for _, e := range w.recorder.History() {
		if e.Kind != history.Placed {
			continue
		}
		full, shown := path.Join(f.Logs, e.Name), e.Name
		if p.HasLogs() {
			full, shown = "/"+e.Name, "/"+e.Name
		}
		if logs = append(logs, full); slices.ContainsFunc(o.seen, func(c process.Call) bool { return c.Path == full && c.Opens }) {
			add(&a.Opened, shown)
		} else {
			add(&a.Unopened, shown)
		}
	}
	for _, c := range o.seen {
		switch {
		case c.Address == sinkAt:
			a.Reached = true
		case a.Isolated && c.Address.Addr() == sinkAt.Addr() && c.Address.Port() != dnsPort:
			add(&a.Missed, net.JoinHostPort(seen.SinkHost, strconv.Itoa(int(c.Address.Port()))))
		case c.Address.IsValid():
			if c.Address.Port() != dnsPort && c.Address.Port() != 0 {
				add(&a.Missed, o.named(c.Address))
			}
		case c.MakesDir:
			if a.Isolated && !isDir(c.Path) && !slices.ContainsFunc(own, func(dir string) bool { return within(c.Path, dir) || within(dir, c.Path) }) {
				add(&a.ReadOnly, c.Path+"/")
			}
		case c.Writes:
			if a.Isolated && !slices.ContainsFunc(own, func(dir string) bool { return within(c.Path, dir) }) {
				add(&a.ReadOnly, c.Path)
			}
		case !path.IsAbs(c.Path) || within(c.Path, f.dir) || systemFile().MatchString(c.Path) || isProgram(c.Path) || slices.Contains(filepath.SplitList(os.Getenv("PATH")), path.Dir(c.Path)):
		case !slices.ContainsFunc(slices.Concat(logs, own, w.run.Process.Args), func(known string) bool { return within(known, c.Path) }):
			add(&a.Elsewhere, c.Path)
		}
	}
	// A program comes to its inputs last.
	slices.Reverse(a.Elsewhere)
}

func isProgram(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.IsDir() && isExecutable(info)
}

func (o *observer) named(address netip.AddrPort) string {
	for i, name := range o.names {
		if standIn(i+1) == address.Addr() {
			return net.JoinHostPort(name, strconv.Itoa(int(address.Port())))
		}
	}
	return address.String()
}
