package verdict

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func TestACrashThatIsAddedToAShipperCountsOnlyAgainstItsPromises(t *testing.T) {
	recovery := func(powerLoss bool) func(*Run) {
		return func(r *Run) { r.AddedCrash, r.Recovery = true, &Recovery{PowerLoss: powerLoss} }
	}
	keeps := func(r *Run) { r.Claims.Delivery = spec.AtLeastOnce }
	starved := func(r *Run) { r.Invalid = &Reason{Code: Starved} }
	admits := []spec.Disclaimer{{Clauses: []spec.Clause{spec.NoLoss}}}
	for name, c := range map[string]struct {
		kills, powerLosses []spec.Disclaimer
		run                *Run
		want               spec.Verdict
		unpromised         int
	}{
		"a loss that it promises against":      {run: run(keeps, recovery(false), lost), want: spec.Fail},
		"one in a run that proves nothing":     {run: run(keeps, recovery(false), lost, starved), want: spec.Inconclusive},
		"one that it does not":                 {run: run(keeps, recovery(false), unclaimedLoss), want: spec.Pass, unpromised: 1},
		"any loss, with no promised delivery":  {run: run(recovery(false), lost), want: spec.Pass, unpromised: 1},
		"a mangled record, whatever it claims": {run: run(recovery(false), mangled), want: spec.Fail},
		"a loss that it admits at a kill":      {kills: admits, run: run(keeps, recovery(true), lost), want: spec.Pass, unpromised: 1},
		"or at a power loss":                   {powerLosses: admits, run: run(keeps, recovery(true), lost), want: spec.Pass, unpromised: 1},
		"which does not cover a kill":          {powerLosses: admits, run: run(keeps, recovery(false), lost), want: spec.Fail},
	} {
		p := shipper
		p.Checker, p.Hazard, p.KillLimits, p.PowerLossLimits = marked{}, spec.InodeReuse, c.kills, c.powerLosses
		var f Facts
		f.Begin(p, Judge(p, run()))
		f.Vary(p, c.run)
		r := Decide(p, &f)
		assert.Equal(t, c.want, r.Verdict, name)
		assert.Equal(t, c.unpromised, r.Unpromised, name)
	}
}
