package program

import (
	"net"
	"net/netip"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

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
