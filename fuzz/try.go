package fuzz

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/sim"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// Try plays one scenario once, and returns nil unless the subject fails it. The
// first two bytes of scenario pick its settings and each further three a move, up
// to 24. choices decide where the subject crashes and what survives; with none,
// nothing goes wrong but what the steps say.
//
// The same bytes may mean another scenario in a later release, so keep a finding
// by its scenario file.
func Try(ctx context.Context, subj *subject.Subject, kind Kind, scenario, choices []byte) (*Finding, error) {
	if _, known := generators[kind]; !known || !playable(subj, generators[kind].Plain) {
		return nil, fmt.Errorf("%s cannot play scenarios of the kind %q", subj.Name, kind)
	}
	plan, cells := decode(scenario)
	s := kind.generate(subj, plan, cells)
	sum := sha256.Sum256([]byte(s.Text()))
	p := player{subj: subj, session: scenarios.NewSession(subj), kind: kind, name: fmt.Sprintf("generated/%s-%x", kind, sum[:4])}
	decision, err := p.play(ctx, s, scenarios.Options{Choices: p.crashing(faults.FromBytes(choices), 16)})
	if err != nil || decision.Verdict != spec.Fail {
		return nil, err
	}
	// The fuzzing engine takes an input that runs for ten seconds for a hang.
	const patience = 4 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return p.shrink(ctx, s, decision, func(Cause) bool { return false }).finding(ctx)
}

func decode(data []byte) (plan uint64, cells []uint32) {
	const planBytes, cellBytes, mostMoves = 2, 3, 24
	number := func(digits []byte) uint32 {
		var padded [4]byte
		copy(padded[:], digits)
		return binary.LittleEndian.Uint32(padded[:])
	}
	split := min(len(data), planBytes)
	for cell := range slices.Chunk(data[split:min(len(data), planBytes+mostMoves*cellBytes)], cellBytes) {
		cells = append(cells, number(cell))
	}
	return uint64(number(data[:split])), cells
}

// crashing lets only two values in so many crash, or no run would get past its first
// calls. A power loss that the subject does not claim to survive would excuse all
// else, and is made a kill.
func (p player) crashing(source faults.Source, values int) faults.Source {
	return rareCrashes{source, values, p.subj.Claims.PowerLoss}
}

type rareCrashes struct {
	faults.Source
	values    int
	powerLoss bool
}

func (r rareCrashes) Choose(label string, nth, of int) int {
	if label != sim.CrashLabel {
		return r.Source.Choose(label, nth, of)
	}
	crash := max(0, r.Source.Choose(label, nth, r.values)-(r.values-of))
	if !r.powerLoss {
		return min(crash, int(play.Kill))
	}
	return crash
}
