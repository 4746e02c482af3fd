package scenariotest_test

import (
	"testing"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/scenariotest"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// An example has no testing.T, so this one is only compiled. The tests of
// internal/example run the same calls.
func ExampleSuite() {
	var tailer *subject.Subject // Your code, as package subject describes.
	_ = func(t *testing.T) {
		t.Helper()
		scenariotest.Suite{
			Scenarios:     []string{"rotation/*", "!rotation/compress-*"},
			Options:       scenarios.Options{Profile: faults.Ext4, States: 200},
			SaveDir:       "testdata/failures",
			KnownFailures: []string{"rotation/truncate-and-regrow"},
		}.Run(t, tailer)
	}
}
