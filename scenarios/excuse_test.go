package scenarios

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// excused judges a run whose steps each gave these events.
func excused(scenario string, steps ...history.History) spec.Verdict {
	t, run := &trial{Case: Case{&subject.Subject{}, &Scenario{script: mustParse(scenario)}}}, &program.Run{}
	for _, events := range steps {
		run.Steps, run.History = append(run.Steps, len(run.History)), append(run.History, events...)
	}
	j := t.check(&run.Run)
	j.Violations = t.excuse(run, j.Violations)
	return j.Verdict()
}

func TestAStagedStateExcusesOnlyWhatFollowsIt(t *testing.T) {
	started, cut := history.History{{Kind: history.Started}}, history.History{{Kind: history.PowerLost}}

	const log = "start\nappend 1\nkill\ntamper 1 nuls\nstart\n"
	appended, killed := history.History{{Kind: history.AppendCalled, Records: [][]byte{{'a'}}}, {Kind: history.Returned}}, history.History{{Kind: history.Killed}}
	readNothing := history.History{{Kind: history.ReadCalled}, {Kind: history.Returned}}
	assert.Equal(t, spec.Fail, excused(log, started, slices.Concat(appended, readNothing), killed, nil, started))
	assert.Equal(t, spec.Limit, excused(log, started, appended, killed, nil, slices.Concat(started, readNothing)))

	const shipper = "start\nfault EIO sync @state pages=revert\npowerloss\n"
	mangled := history.History{{Kind: history.Delivered, Data: []byte("?")}}
	assert.Equal(t, spec.Fail, excused(shipper, slices.Concat(started, mangled), nil, cut))
	assert.Equal(t, spec.Limit, excused(shipper, started, mangled, cut))
}

func TestOnlyTheModelledPowerLossAndWhatFollowsAreExcused(t *testing.T) {
	events := history.History{{Kind: history.Started}, {Kind: history.PowerLost}, {Kind: history.Started}, {Kind: history.PowerLost}, {Kind: history.Started}}
	assert.Equal(t, len(events), firstModelledCut(events, []bool{false, false}))
	assert.Equal(t, 3, firstModelledCut(events, []bool{false, true}))
	assert.Equal(t, 1, firstModelledCut(events, []bool{false, true, false}), "the first event may stand for two")
}
