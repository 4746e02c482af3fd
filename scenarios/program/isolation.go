package program

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/netip"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/scenarios/manifest"
	"github.com/shipwreck/shipwreck/scenarios/sink"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// An isolated program sees the case's directories at the paths that its configuration names. In
// the case, each of those lies at its full path below the directory of the logs or of the state.

// These are the case's own though no manifest names them. An input that the manifest leaves out
// must not ship the machine's logs, and logrotate does nothing unless it can store its status.
const (
	systemLogs      = "/var/log"
	logrotateStatus = "/var/lib/logrotate"
)

// systemTrust are the places in which systems keep the authorities that they trust.
var systemTrust = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem",
}

func within(name, dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }

// outermost leaves out the directories that lie in another, so that a rename between the two works.
func outermost(dirs []string) []string {
	dirs = slices.Compact(slices.Sorted(slices.Values(dirs)))
	return slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool {
		return slices.ContainsFunc(dirs, func(outer string) bool { return outer != dir && within(dir, outer) })
	})
}

func logDirs(p *subject.Pipeline) (dirs []string) {
	if !p.HasLogs() {
		return nil
	}
	for _, in := range p.Inputs {
		dirs = append(dirs, in.Dir())
	}
	return append(dirs, p.Directories...)
}

// sinkIP is where the sink's names lead.
func sinkIP(p *subject.Pipeline) netip.Addr {
	for _, host := range p.SinkHosts {
		if ip, err := netip.ParseAddr(host); err == nil {
			return ip
		}
	}
	return netip.AddrFrom4([4]byte{127, 0, 0, 1})
}

// layOutDisk makes what is missing of a pipeline's directories among the logs and the state, with a
// mount point for each bind that lies in one. It returns their own binds.
func (f *workDir) layOutDisk(p *subject.Pipeline, files afero.Fs, others []process.Bind) (binds []process.Bind, changed bool, err error) {
	ensure := func(name string, isDir bool) {
		if _, missing := files.Stat(name); missing == nil {
			return
		}
		if changed = true; isDir {
			err = cmp.Or(err, files.MkdirAll(name, 0o755))
		} else {
			err = cmp.Or(err, files.MkdirAll(path.Dir(name), 0o755), afero.WriteFile(files, name, nil, 0o644))
		}
	}
	logs := logDirs(p)
	if p.HasLogs() {
		logs = append(logs, systemLogs)
	}
	for root, dirs := range map[string][]string{f.Logs: logs, f.State: p.State} {
		for _, dir := range dirs {
			ensure(root+dir, true)
		}
		for _, dir := range outermost(dirs) {
			binds = append(binds, process.Bind{From: root + dir, To: dir})
		}
	}
	for _, inner := range slices.Concat(binds, others) {
		for _, outer := range binds {
			if inner.To != outer.To && within(inner.To, outer.To) {
				ensure(outer.From+strings.TrimPrefix(inner.To, outer.To), inner.From == "" || slices.Contains(binds, inner) || isDir(inner.From))
			}
		}
	}
	return binds, changed, err
}

// copyFiles makes the binds of all else. A copy is the user's, whoever owns the original, and no
// group may write to it: logrotate refuses any other.
func (f *workDir) copyFiles(p *subject.Pipeline) (binds []process.Bind, err error) {
	dir := filepath.Join(f.dir, "etc", "shown")
	if err := errors.Join(process.RemoveAll(dir), os.Mkdir(dir, 0o755)); err != nil {
		return nil, err
	}
	binds = []process.Bind{{From: f.dir, To: f.dir}, {To: logrotateStatus}}
	if !p.HasLogs() {
		binds = append(binds, process.Bind{From: filepath.Join(f.dir, "log"), To: systemLogs})
		err = os.MkdirAll(filepath.Join(f.dir, "log"), 0o755)
	}
	show := func(to string) string {
		binds = append(binds, process.Bind{From: filepath.Join(dir, strconv.Itoa(len(binds))), To: to})
		return binds[len(binds)-1].From
	}
	for _, to := range slices.Sorted(maps.Keys(p.Files)) {
		err = errors.Join(err, copyTree(p.Files[to], show(to)))
	}
	own, _ := os.Hostname() // Some programs look their own name up, and do without it.
	hosts := fmt.Sprintf("%s %s\n127.0.0.1 localhost %s\n", sinkIP(p), strings.Join(p.SinkHosts, " "), own)
	// Nothing listens there, so any other name fails at once.
	err = errors.Join(err, os.WriteFile(show("/etc/hosts"), []byte(hosts), 0o644), os.WriteFile(show("/etc/resolv.conf"), []byte("nameserver 127.0.0.1\n"), 0o644))
	if len(p.SinkHosts) == 0 || err != nil {
		return binds, err
	}
	if f.certificate == nil {
		if f.certificate, err = newCertificate(p.SinkHosts); err != nil {
			return nil, err
		}
	}
	present := slices.DeleteFunc(slices.Clone(systemTrust), func(name string) bool { return !isDir(path.Dir(name)) })
	for _, to := range slices.Concat(present, p.SinkCA) {
		binds = append(binds, process.Bind{From: f.authorityFile(), To: to})
	}
	return binds, os.WriteFile(f.authorityFile(), f.certificate.authority, 0o644)
}

func (f *workDir) authorityFile() string {
	return filepath.Join(f.dir, "etc", "shown", "authority.pem")
}

func copyTree(from, to string) error {
	return manifest.WalkFiles(from, func(name string, info fs.FileInfo) error {
		source, target := filepath.Join(from, name), filepath.Join(to, name)
		switch {
		case info.IsDir():
			return os.Mkdir(target, 0o755)
		case !info.Mode().IsRegular():
			return &fs.PathError{Op: "copy", Path: source, Err: syscall.EINVAL}
		}
		data, err := os.ReadFile(source)
		return cmp.Or(err, os.WriteFile(target, data, 0o644|info.Mode()&0o111))
	})
}

// isolate starts a supervisor that shows a pipeline the case's files. It reports whether it has changed the disk.
func (f *workDir) isolate(p *subject.Pipeline, files afero.Fs, observe process.Calls) (_ *process.Supervisor, changed bool, err error) {
	others, err := f.copyFiles(p)
	if err != nil {
		return nil, false, fmt.Errorf("copying the manifest's files: %w", err)
	}
	binds, changed, err := f.layOutDisk(p, files, others)
	for i := 0; i < len(p.State) && f.disk == "" && os.Geteuid() == 0; i++ {
		// Root's program may go on as a user of its own.
		err = cmp.Or(err, os.Chmod(f.State+p.State[i], 0o777))
	}
	if err != nil {
		return nil, false, fmt.Errorf("making the directories of logs and state: %w", err)
	}
	s, err := process.NewSupervisor(process.SupervisorOptions{Isolation: &process.Isolation{Binds: append(others, binds...), Address: sinkIP(p)}, Observe: observe})
	return s, changed, err
}

// asSeen has the variables as a pipeline's program knows them.
func (f *workDir) asSeen(program *subject.Program) *manifest.Renderer {
	r, p := f.Renderer, program.Pipeline
	if r.Isolated = p.Isolated(); !r.Isolated {
		return &r
	}
	if p.HasLogs() {
		r.Logs = "/"
		r.Watch(cmp.Or(f.ownGlob, p.Inputs[0].Glob), f.watched)
		r.Logs = r.GlobDir
	}
	if len(p.State) > 0 {
		r.State = p.State[0]
	}
	if len(p.SinkHosts) > 0 {
		r.SinkHost = p.SinkHosts[0]
	}
	if program.Config == "" {
		r.Config = cmp.Or(p.MainFile, r.Config)
	}
	return &r
}

// isolatedEnv finds the tools of a service for any user, and has the common TLS libraries trust the sink.
func (f *workDir) isolatedEnv(env map[string]string) {
	if env["PATH"] += ":/usr/sbin:/sbin"; f.certificate != nil {
		for _, name := range []string{"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"} {
			env[name] = f.authorityFile()
		}
	}
}

// boot gives an isolated program its machine: at first, and anew once its directories have been
// replaced, as by a power loss. It does nothing for any other.
func (w *shipperWorld) boot() error {
	p := w.Subject.Pipeline()
	if !p.Isolated() || w.isolated.Load() != nil && !w.bootDue {
		return nil
	}
	w.bootDue = false
	return process.WithCoarseTimers(func() error {
		files, _ := w.StateFiles()
		s, changed, err := w.workDir.isolate(p, files, w.observer.calls())
		if err != nil {
			return cannotStart(err)
		}
		if changed && w.machine != nil {
			w.machine.Disk().Sync()
		}
		old := w.isolated.Swap(s)
		if old == nil {
			return nil
		}
		old.Close()
		return sink.Rebind(w.sink)
	})
}

// NewDevice leaves an isolated program's binds on the old mount.
func (w *shipperWorld) NewDevice() error {
	w.bootDue = true
	return w.world.NewDevice()
}

// placeSink puts the sink where a pipeline sends.
func (w *shipperWorld) placeSink(o *sink.Options) {
	p := w.Subject.Pipeline()
	if o.Whole = p != nil; !p.Isolated() {
		return
	}
	o.Network = func() (*os.File, error) { return w.isolated.Load().Socket(syscall.SOCK_STREAM) }
	if len(p.SinkHosts) > 0 {
		o.IP, o.Port, o.Address = sinkIP(p), p.SinkPort, net.JoinHostPort(p.SinkHosts[0], strconv.Itoa(p.SinkPort))
		o.Certificate = &w.workDir.certificate.Certificate
	}
}
