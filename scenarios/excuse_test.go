package scenarios

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// excused judges a run whose steps each gave these events.
func excused(scenario string, steps ...spec.History) spec.Verdict {
	t, run := &trial{Case: Case{&subject.Subject{}, &Scenario{script: mustParse(scenario)}}}, &program.Run{}
	for _, events := range steps {
		run.Steps, run.History = append(run.Steps, len(run.History)), append(run.History, events...)
	}
	j := t.check(&run.Run)
	j.Violations = t.excuse(run, j.Violations)
	return j.Verdict()
}

func TestAStagedStateExcusesOnlyWhatFollowsIt(t *testing.T) {
	started, cut := spec.History{{Kind: spec.Started}}, spec.History{{Kind: spec.PowerLost}}

	const log = "start\nappend 1\nkill\ntamper 1 nuls\nstart\n"
	appended, killed := spec.History{{Kind: spec.AppendCalled, Records: [][]byte{{'a'}}}, {Kind: spec.Returned}}, spec.History{{Kind: spec.Killed}}
	readNothing := spec.History{{Kind: spec.ReadCalled}, {Kind: spec.Returned}}
	assert.Equal(t, spec.Fail, excused(log, started, slices.Concat(appended, readNothing), killed, nil, started))
	assert.Equal(t, spec.Limit, excused(log, started, appended, killed, nil, slices.Concat(started, readNothing)))

	const shipper = "start\nfault EIO sync @state pages=revert\npowerloss\n"
	mangled := spec.History{{Kind: spec.Delivered, Data: []byte("?")}}
	assert.Equal(t, spec.Fail, excused(shipper, slices.Concat(started, mangled), nil, cut))
	assert.Equal(t, spec.Limit, excused(shipper, started, mangled, cut))
}

func TestOnlyTheModelledPowerLossAndWhatFollowsAreExcused(t *testing.T) {
	events := spec.History{{Kind: spec.Started}, {Kind: spec.PowerLost}, {Kind: spec.Started}, {Kind: spec.PowerLost}, {Kind: spec.Started}}
	assert.Equal(t, len(events), firstModelledCut(events, []bool{false, false}))
	assert.Equal(t, 3, firstModelledCut(events, []bool{false, true}))
	assert.Equal(t, 1, firstModelledCut(events, []bool{false, true, false}), "the first event may stand for two")
}
