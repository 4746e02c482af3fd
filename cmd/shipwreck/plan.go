package main

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A plan is what was asked of the shards of one run. What they ran it with is in their inventories.
type plan struct {
	command  string
	settings []string
	digest   hash.Hash
}

func newPlan(command string) *plan {
	p := &plan{command: command, digest: sha256.New()}
	p.add(command, buildVersion())
	return p
}

func (p *plan) add(words ...string) { fmt.Fprintf(p.digest, "%q\n", words) }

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
