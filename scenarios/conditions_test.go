package scenarios

import (
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func TestConditionsHaveEveryClaimAndExcuse(t *testing.T) {
	subj := &subject.Subject{
		Name: "mine", Features: []spec.Feature{spec.FeatureDecode}, Rotated: subject.Outside,
		Claims: spec.Claims{
			MaxRepeats: new(0), PowerLoss: true, RotateGrace: time.Minute, MaxLine: spec.MaxLine{Bytes: 16, Then: spec.Cut},
			Normalises: []spec.Normalisation{spec.Trims, spec.DropsCR},
		},
		Limits:   []spec.Disclaimer{{Scenarios: []string{"a/*"}, Clauses: []spec.Clause{spec.NoLoss, spec.Intact}}},
		Program:  &subject.Program{Command: []string{"x"}, Sink: "stdout"},
		Remedies: []subject.Remedy{{Args: []string{"-y"}}},
	}
	assert.Equal(t, map[string]string{
		"world": "proc", "sink": "stdout", "states": "0", "rotated": "outside", "limits": "a/*:intact,a/*:no-loss",
		"delivery": "best-effort", "max_repeats": "0", "power_loss": "true", "rotate_grace": "1m0s", "max_line": "16:cut",
		"normalises": "cr,trim", "scan_interval": "1s", "retry_interval": "30s",
	}, conditionsOf(subj, Options{States: AsWritten, Seed: 7, Profile: faults.Hostile}))
}

func TestTheDefaultSweepIsNotTakenForTheDeepOne(t *testing.T) {
	assert.NotEqual(t, conditionsOf(&subject.Subject{}, Options{}), conditionsOf(&subject.Subject{}, Options{States: DefaultStates}))
}

func TestEveryOptionThatCanChangeAVerdictIsACondition(t *testing.T) {
	altered := faults.Posix
	altered.UnsafeSectors = true
	each := map[string]Options{
		"Seed": {Seed: 1}, "Profile": {Profile: altered}, "States": {States: 1}, "Thorough": {Thorough: true},
		"Corpus": {Corpus: [][]byte{{'a'}}}, "Goroutines": {Goroutines: true}, "Choices": {Choices: faults.Benign()},
		"Duration": {Duration: time.Second},
	}
	both := func(o Options) []map[string]string {
		return []map[string]string{conditionsOf(&subject.Subject{}, o), conditionsOf(&subject.Subject{Program: &subject.Program{}}, o)}
	}
	for field := range reflect.TypeFor[Options]().Fields() {
		if field.Name != "Jobs" && field.Name != "Waiting" {
			assert.NotEqual(t, both(Options{}), both(each[field.Name]), field.Name)
		}
	}
}
