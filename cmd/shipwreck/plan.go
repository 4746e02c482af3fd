package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A plan is what was asked of the shards of one run. What they ran it with is in their inventories.
type plan struct {
	command string
	options spec.Options
	digest  hash.Hash
}

func newPlan(command string, options spec.Options) *plan {
	p := &plan{command: command, options: options, digest: sha256.New()}
	encoded, _ := json.Marshal(options) // It holds only strings and numbers.
	p.add(command, buildVersion(), string(encoded))
	return p
}

func (p *plan) add(words ...string) { fmt.Fprintf(p.digest, "%q\n", words) }

func (p *plan) part(shard string) (part spec.Part, err error) {
	part = spec.Part{Command: p.command, Options: &p.options, Plan: fmt.Sprintf("%.16x", p.digest.Sum(nil))}
	if part.Shard, part.Shards, err = parseShard(shard); err == nil && part.Shards > spec.MaxShards {
		err = fmt.Errorf("--shard %q has more shards than the limit of %d", shard, spec.MaxShards)
	}
	return part, err
}
