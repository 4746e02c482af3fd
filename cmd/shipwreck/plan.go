package main

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A plan is all that the shards of one run must have in common. It holds the content of
// files and not their paths, which may differ from machine to machine.
type plan struct {
	command  string
	settings []string
	digest   hash.Hash
}

// newPlan takes the values of the flags that may name a file.
func newPlan(command string, values ...[]string) *plan {
	p := &plan{command: command, digest: sha256.New()}
	p.add(command, buildVersion())
	for _, value := range slices.Concat(values...) {
		p.addFile(value)
	}
	return p
}

func (p *plan) add(words ...string) { fmt.Fprintf(p.digest, "%q\n", words) }

// addFile passes over a name that is no file. One that cannot be read has been refused already.
func (p *plan) addFile(path string) {
	const most = 64 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return
	}
	if f, err := os.Open(path); err == nil {
		defer f.Close()
		_, _ = io.CopyN(p.digest, f, most)
	}
}

// set adds a setting, which reports also show.
func (p *plan) set(format string, values ...any) {
	setting := fmt.Sprintf(format, values...)
	p.settings = append(p.settings, setting)
	p.add(setting)
}

func (p *plan) part(shard string) (part spec.Part, err error) {
	part = spec.Part{Command: p.command, Settings: strings.Join(p.settings, ", "), Plan: fmt.Sprintf("%.16x", p.digest.Sum(nil))}
	if part.Shard, part.Shards, err = parseShard(shard); err == nil && part.Shards > spec.MaxShards {
		err = fmt.Errorf("--shard %q has more shards than the limit of %d", shard, spec.MaxShards)
	}
	return part, err
}
