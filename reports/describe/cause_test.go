package describe

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func TestTriggersReadAsASentence(t *testing.T) {
	for want, triggers := range map[string][]spec.Trigger{
		"when a log is copied and truncated while the shipper is down":               {spec.Truncated, spec.WhileDown, spec.Copied},
		"when a log is rotated while the shipper is down":                            {spec.WhileDown},
		"when a line holds NUL bytes and a log is rotated while the shipper is down": {spec.WhileDown, spec.NULs},
		"with long records when the sink is down and the shipper is killed":          {spec.Killed, spec.Outage, spec.LongRecord},
		"when a new log reuses an inode number after a quiet time (newer-idea)":      {"newer-idea", spec.Idle, spec.ReusedInode},
	} {
		assert.Equal(t, want, circumstances(triggers, true))
	}
}

func TestEveryTriggerAndClauseHasWords(t *testing.T) {
	source, err := os.ReadFile("../../scenarios/spec/trigger.go")
	require.NoError(t, err)
	declared := regexp.MustCompile(`Trigger = "(.*)"`).FindAllStringSubmatch(string(source), -1)
	assert.Len(t, phrases, len(declared))
	assert.LessOrEqual(t, len(declared), 64, "the grouping has a bit for each")
	for _, match := range declared {
		assert.True(t, slices.ContainsFunc(phrases, func(p phrase) bool { return string(p.trigger) == match[1] }), match[1])
	}
	for _, clause := range spec.Clauses() {
		assert.Contains(t, effects, clause)
	}
}

func TestTheUsualFixIsThatOfTheMostTellingTrigger(t *testing.T) {
	cause := spec.Cause{Shipper: true, Effect: spec.NoLoss, Triggers: []spec.Trigger{spec.Restarted, spec.Regrown}}
	assert.Contains(t, UsualFix(cause), "hash of the first bytes")
	cause.Triggers = cause.Triggers[:1]
	assert.Contains(t, UsualFix(cause), "once the sink has acknowledged")
	cause.Effect = spec.NoRepeat
	assert.Empty(t, UsualFix(cause), "the fixes are not for repeats")
}

func TestOnlyATestedRemedyIsCalledTheCure(t *testing.T) {
	own := spec.TestedRemedy{Remedy: spec.Remedy{Setting: "from the user's manifest"}, Cases: 3}
	tested := spec.TestedRemedy{Remedy: spec.Remedy{Setting: "tested here", TestedOn: "rsyslog-defaults"}, Cases: 1}
	advice := spec.TestedRemedy{Remedy: spec.Remedy{Setting: "tested elsewhere", TestedOn: "rsyslog-defaults"}}
	cure := func(remedies ...spec.TestedRemedy) string {
		return Cause(spec.Cause{Effect: spec.NoLoss, Remedies: remedies}).Remedy
	}
	assert.Empty(t, cure(own, advice))
	assert.Equal(t, "tested here", cure(own, tested, advice))
}
