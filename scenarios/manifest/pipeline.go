package manifest

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/shipwreck/shipwreck/scenarios/shape"
	"github.com/shipwreck/shipwreck/scenarios/sink"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// mostInputs bounds the logs of a manifest, to each of which a control run writes.
const mostInputs = 64

// A pipelineReader gathers the keys that describe a configuration as it is.
type pipelineReader struct {
	*decoder
	subject.Pipeline
	logs, lines []string
	// nodes are the values of the keys that were given.
	nodes map[string]*yaml.Node
}

func (r *pipelineReader) fields() fields {
	r.nodes = map[string]*yaml.Node{}
	all := fields{
		"files":        r.files,
		"logs":         r.oneOrMore(func(n *yaml.Node) { r.logs = append(r.logs, r.logGlob(n)) }),
		"state":        r.oneOrMore(func(n *yaml.Node) { r.State = append(r.State, r.ownPath(n)) }),
		"directories":  r.oneOrMore(func(n *yaml.Node) { r.Directories = append(r.Directories, r.ownPath(n)) }),
		"log_owner":    func(n *yaml.Node) { r.LogOwner = r.line(n) },
		"sink_address": r.oneOrMore(r.address),
		"sink_ca":      r.oneOrMore(func(n *yaml.Node) { r.SinkCA = append(r.SinkCA, r.ownPath(n)) }),
		"rotate":       func(n *yaml.Node) { r.Rotate = r.command(n) },
		"line": r.oneOrMore(func(n *yaml.Node) {
			if _, err := shape.Parse(r.text(n)); err != nil {
				r.fail(n, err)
			}
			r.lines = append(r.lines, n.Value)
		}),
	}
	for key, read := range all {
		all[key] = func(n *yaml.Node) {
			r.nodes[key] = n
			read(n)
		}
	}
	return all
}

func (d *decoder) oneOrMore(each func(*yaml.Node)) func(*yaml.Node) {
	return func(n *yaml.Node) {
		switch {
		case n.Kind != yaml.SequenceNode:
			each(n)
		case len(n.Content) == 0 || len(n.Content) > mostInputs:
			d.fail(n, fmt.Errorf("the list must have from 1 to %d items", mostInputs))
		default:
			d.list(n, each)
		}
	}
}

// ownPath reads a path that is to be the case's own.
func (d *decoder) ownPath(n *yaml.Node) string {
	name := path.Clean(d.text(n))
	top, _, _ := strings.Cut(strings.TrimPrefix(name, "/"), "/")
	switch {
	case !path.IsAbs(name) || strings.Contains(name, "{{") || strings.Contains(name, "\x00"):
		d.fail(n, fmt.Errorf("%.80q is not an absolute path, as the program's configuration has it", n.Value))
	case slices.Contains([]string{"", "dev", "proc", "sys"}, top):
		d.fail(n, fmt.Errorf("%.80q is the root or a part of the kernel's, and cannot be the case's own", n.Value))
	}
	return name
}

func (r *pipelineReader) logGlob(n *yaml.Node) string {
	glob := r.ownPath(n)
	switch {
	case !doublestar.ValidatePattern(glob):
		r.fail(n, fmt.Errorf("%.80q is not a glob", glob))
	case strings.HasSuffix(n.Value, "/"):
		r.fail(n, fmt.Errorf("%.80q is a directory; name the files in it, as in %s/*.log", n.Value, glob))
	case subject.Input{Glob: glob}.Dir() == "/":
		r.fail(n, fmt.Errorf("%.80q must begin with a directory that has no wildcard", glob))
	case slices.Contains(r.logs, glob):
		r.fail(n, fmt.Errorf("%.80q is given twice", glob))
	}
	return glob
}

func (r *pipelineReader) files(n *yaml.Node) {
	r.Files = map[string]string{}
	paths := fields{}
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		seen := r.ownPath(n.Content[i])
		paths[n.Content[i].Value] = func(n *yaml.Node) {
			if r.Files[seen] = r.source(n); r.MainFile == "" {
				r.MainFile = seen
			}
		}
	}
	if r.mapping(n, nil, paths); len(r.Files) == 0 || len(r.Files) != len(paths) {
		r.fail(n, errors.New("files needs each path once, with the file to show there, as in {/etc/a.conf: ./a.conf}"))
	}
}

// source finds a file from the manifest's directory.
func (r *pipelineReader) source(n *yaml.Node) string {
	name := r.text(n)
	if !filepath.IsAbs(name) {
		name = filepath.Join(filepath.Dir(r.file), name)
	}
	name, err := filepath.Abs(name)
	var info os.FileInfo
	if err == nil {
		info, err = os.Stat(name)
	}
	if err != nil {
		r.fail(n, fmt.Errorf("finding the file to show the program: %w", err))
	} else if !info.IsDir() && !info.Mode().IsRegular() {
		r.fail(n, fmt.Errorf("%s is neither a file nor a directory", name))
	}
	return name
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9_]([\w.-]*[\w.])?$`)

func (r *pipelineReader) address(n *yaml.Node) {
	host, digits, err := net.SplitHostPort(r.text(n))
	port, _ := strconv.ParseUint(digits, 10, 16)
	ip, notIP := netip.ParseAddr(host)
	isIP := func(host string) bool {
		_, err := netip.ParseAddr(host)
		return err == nil
	}
	switch {
	case notIP == nil && (!ip.Is4() || ip.IsUnspecified() || ip.IsMulticast()):
		r.fail(n, fmt.Errorf("the sink cannot be at %s; it needs a name, or one machine's IPv4 address", host))
	case err != nil || strconv.FormatUint(port, 10) != digits || port == 0 || !hostName.MatchString(host):
		r.fail(n, fmt.Errorf("%.80q is not a host and a port; write it like search.example.test:9200, with no scheme or path", n.Value))
	case r.SinkPort != 0 && r.SinkPort != int(port) || notIP == nil && slices.ContainsFunc(r.SinkHosts, isIP):
		r.fail(n, errors.New("there is one sink, so its addresses must have the same port, and only one can be a number"))
	}
	r.SinkHosts, r.SinkPort = append(r.SinkHosts, strings.TrimSuffix(host, ".")), int(port)
}

// finish gives the subject its pipeline, if any of the keys was there.
func (r *pipelineReader) finish(root *yaml.Node, s *subject.Subject) {
	// Elsewhere a key with no value is as good as none. Here it would let the program loose on the machine.
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		if key := root.Content[i]; slices.Contains([]string{"files", "logs", "state", "sink_address"}, key.Value) && r.nodes[key.Value] == nil {
			r.fail(key, fmt.Errorf("key %q has no value; give one, or take the key out", key.Value))
		}
	}
	if len(r.nodes) == 0 || r.err != nil {
		return
	}
	if r.logs == nil {
		r.logs = []string{""}
	}
	if len(r.lines) > 1 && len(r.lines) != len(r.logs) {
		r.fail(r.nodes["line"], errors.New("give one line for all the logs, or one for each glob in logs, in the same order"))
		return
	}
	for i, glob := range r.logs {
		r.Inputs = append(r.Inputs, subject.Input{Glob: glob})
		if len(r.lines) > 0 {
			r.Inputs[i].Line = r.lines[i%len(r.lines)]
		}
	}
	p := &r.Pipeline
	r.check(p, s.Program.Sink)
	if s.Program.Pipeline = p; p.HasLogs() {
		// Its globs say where they belong.
		s.Rotated = ""
	}
	if s.Claims.DeadLetters != "" && len(p.State) > 0 {
		s.Claims.DeadLetters = path.Join(p.State[0][1:], s.Claims.DeadLetters)
	}
}

func (r *pipelineReader) check(p *subject.Pipeline, sinkName string) {
	switch {
	case p.Rotates() && !p.HasLogs():
		r.fail(r.nodes["rotate"], errors.New("rotate needs logs, or it would have only the machine's own files to work on"))
	case len(p.Directories) > 0 && !p.HasLogs():
		r.fail(r.nodes["directories"], errors.New("directories needs logs, on whose filesystem they lie"))
	case p.LogOwner != "" && !p.Rotates():
		r.fail(r.nodes["log_owner"], errors.New("log_owner is for the command in rotate, and there is none"))
	case len(p.SinkHosts) > 0 && !sink.Listens(sinkName):
		r.fail(r.nodes["sink_address"], fmt.Errorf("the sink %s has no address", sinkName))
	case len(p.SinkCA) > 0 && len(p.SinkHosts) == 0:
		r.fail(r.nodes["sink_ca"], errors.New("sink_ca needs sink_address, which gives the name for the certificate"))
	}
	for _, in := range p.Inputs {
		if record, _ := shape.Parse(in.Line); record != nil && record.Multiline() && !sink.Frames(sinkName) {
			r.fail(r.nodes["line"], fmt.Errorf("the sink %s takes single lines, so it cannot tell a record of several from several records", sinkName))
		}
		for _, dir := range p.State {
			if in.Glob != "" && strings.HasPrefix(in.Dir()+"/", dir+"/") {
				r.fail(r.nodes["state"], fmt.Errorf("%s holds the logs %s; what the program keeps beside those outlives a restart anyway, so leave it out", dir, in.Glob))
			}
		}
	}
}
