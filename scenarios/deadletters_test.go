package scenarios_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

func TestARefusedRecordIsOwedToTheDeadLettersThatAreClaimed(t *testing.T) {
	const twoLives, powerLoss = "sink/dead-letters-in-two-lives", "crash/power-loss-after-a-dead-letter"
	claiming := func(subj *subject.Subject, glob string) *subject.Subject {
		subj.Claims.DeadLetters = glob
		return subj
	}
	for _, c := range []struct {
		name, scenario string
		subject        *subject.Subject
		want           spec.Verdict
	}{
		{"kept", twoLives, subjects.Reference(), spec.Pass},
		{"kept durably", powerLoss, subjects.Reference(), spec.Pass},
		{"in a directory that is named", twoLives, claiming(subjects.Reference(), "refused"), spec.Pass},
		{"replaced", twoLives, mutantNamed(t, "dead-letters-start-again"), spec.Fail},
		{"not synced", powerLoss, mutantNamed(t, "dead-letter-not-synced"), spec.Fail},
		{"only in other files", twoLives, claiming(subjects.Reference(), "dead.log"), spec.Fail},
		{"not claimed", twoLives, claiming(subjects.Reference(), ""), spec.Unsupported},
		{"lost and not claimed", "sink/record-always-refused", claiming(mutantNamed(t, "dead-letter-not-synced"), ""), spec.Pass},
	} {
		o, err := scenarios.Run(t.Context(), c.subject, named(t, c.scenario), scenarios.Options{States: 200})
		require.NoError(t, err)
		assert.Equal(t, c.want, o.Verdict, "%s: %s %+v", c.name, o.Reason, o.Breaks)
	}
}

func TestARejectedRecordIsOwedToTheDeadLettersWithoutAClaimToKeepIt(t *testing.T) {
	const text = "write app.log 1\nstart\nawait app.log#1\nsink status 400\nwrite app.log 1\nwait\nsink up\nwrite app.log 1\n"
	for _, c := range []struct {
		name    string
		subject *subject.Subject
		letters string
		want    spec.Verdict
	}{
		{"sent again", subjects.Reference(), "refused", spec.Pass},
		{"dropped", mutantNamed(t, "only-5xx-is-retried"), "refused", spec.Fail},
		{"dropped, with no claim", mutantNamed(t, "only-5xx-is-retried"), "", spec.Limit},
		// The buffer's stale copy stands in for a letter.
		{"dropped, and in a file that is claimed", mutantNamed(t, "only-5xx-is-retried"), "wal", spec.Limit},
	} {
		c.subject.Claims.KeepsRefused, c.subject.Claims.DeadLetters = false, c.letters
		o := play(t, c.subject, text, scenarios.Options{States: scenarios.AsWritten})
		assert.Equal(t, c.want, o.Verdict, "%s: %s %+v", c.name, o.Reason, o.Breaks)
	}
}

func TestARunThatMakesNoDeadLetterIsNoPass(t *testing.T) {
	o := play(t, subjects.Reference(), "write app.log 2\nstart\nawait app.log#2\nawait-dead-letters", scenarios.Options{States: scenarios.AsWritten})
	assert.Equal(t, spec.Unsupported, o.Verdict)
}

func TestDeadLettersThatAStepDestroysAreNotOwed(t *testing.T) {
	const text = "write app.log 1 size=3000\nwrite app.log 1\nsink reject 2000\nstart\nawait app.log#2\nawait-dead-letters\nstop\nstate flip app.log#1\nstart"
	assert.Empty(t, play(t, subjects.Reference(), text, scenarios.Options{States: scenarios.AsWritten}).Breaks)
}
