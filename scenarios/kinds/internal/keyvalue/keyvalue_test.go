package keyvalue

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A fileStore keeps each key in a file, which it replaces by a rename.
type fileStore struct {
	subject.Env
	syncsDirectory bool
}

func (s fileStore) Set(key string, value []byte) error {
	draft := path.Join(s.State, ".draft")
	if err := afero.WriteFile(s.FS, draft, value, 0o644); err != nil {
		return err
	}
	if err := s.sync(draft); err != nil {
		return err
	}
	if err := s.FS.Rename(draft, path.Join(s.State, key)); err != nil || !s.syncsDirectory {
		return err
	}
	return s.sync(s.State)
}

func (s fileStore) sync(name string) error {
	f, err := s.FS.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func (s fileStore) Get(key string) ([]byte, bool, error) {
	value, err := afero.ReadFile(s.FS, path.Join(s.State, key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	return value, err == nil, err
}

func (fileStore) Maintain() error { return nil }
func (fileStore) Close() error    { return nil }

func filesSubject(syncsDirectory bool) *subject.Subject {
	open := func(env subject.Env, _ spec.Setup) (Store, error) {
		s := fileStore{env, syncsDirectory}
		if !syncsDirectory {
			return s, nil
		}
		// A kill may have left a rename that is not durable, and whose draft is about to be reused.
		return s, s.sync(env.State)
	}
	return &subject.Subject{
		Name: "files", Claims: spec.Claims{Delivery: spec.AtLeastOnce, PowerLoss: true},
		Openers: []subject.Opener{subject.Open[Store](open)},
	}
}

var texts = map[string]string{
	"overwrite": "start\nset a\nset b size=600\nset a\nget a\nkill\nstart\n",
	"clients":   "keys 2\nstart\nclients 3 calls=6\n",
}

func sweep(t *testing.T, subj *subject.Subject, name string) *scenarios.Outcome {
	t.Helper()
	scenario, err := scenarios.Parse(name, []byte(texts[name]))
	require.NoError(t, err)
	outcome, err := scenarios.Run(t.Context(), subj, scenario, scenarios.Options{States: 400})
	require.NoError(t, err)
	return outcome
}

func TestACorrectStorePassesEveryCrashState(t *testing.T) {
	for name := range texts {
		outcome := sweep(t, filesSubject(true), name)
		assert.Equal(t, spec.Pass, outcome.Verdict, "%s %v\n%s", outcome.Reason, outcome.Breaks, outcome.Saved)
		assert.True(t, outcome.Exhaustive, outcome.Coverage)
	}
}

func TestAMissingSyncFailsAndReplays(t *testing.T) {
	subj := filesSubject(false)
	for name := range texts {
		found := sweep(t, subj, name)
		require.Equal(t, spec.Fail, found.Verdict, name)
		assert.Equal(t, []spec.Clause{spec.NoLoss}, found.Broken)
		assert.Contains(t, strings.Join(found.Cause, "\n"), "never synced")
		assert.Regexp(t, `(?s)client \d calls set \S+ "record 1\.".*is done.*power lost.*client 0 calls get `, strings.Join(found.Transcript, "\n"))

		saved, err := scenarios.Parse("saved.scenario", found.Saved)
		require.NoError(t, err)
		again, err := scenarios.Replay(t.Context(), subj, saved)
		require.NoError(t, err)
		assert.Equal(t, found.Breaks, again.Breaks)
		// A saved file has one more line at its top.
		events := func(o *scenarios.Outcome) []string {
			return slices.DeleteFunc(o.Transcript, func(line string) bool { return strings.HasPrefix(line, "line ") })
		}
		assert.Equal(t, events(found), events(again))
	}
}

func TestTheKindKeepsToItsOwnScenariosAndSubjects(t *testing.T) {
	assert.Empty(t, scenarios.Cases([]*subject.Subject{filesSubject(true)}, scenarios.Catalog()))

	scenario, err := scenarios.Parse("one", []byte("start\nset a"))
	require.NoError(t, err)
	assert.False(t, scenario.Concerns(&subject.Subject{Openers: []subject.Opener{subject.Open[io.Closer](func(subject.Env, spec.Setup) (io.Closer, error) {
		return fileStore{}, nil
	})}}))

	_, err = scenarios.Parse("mixed", []byte("set a\nappend 1"))
	require.Error(t, err)
	assert.Regexp(t, "^mixed:2: this cannot share a scenario with line 1: a scenario is for followed files, .* or a key-value store$", err.Error())
	_, err = scenarios.Parse("early", []byte("set a"))
	require.EqualError(t, err, "early:1: cannot set: the subject is not running")
}

func TestAKindCannotChangeHowAStepIsWritten(t *testing.T) {
	other := script.Dialect{Name: "another", Verbs: map[string]script.Verb{"set": {Usage: "KEY VALUE"}}}
	assert.PanicsWithValue(t, `the step set is written both as "KEY" and as "KEY VALUE"`, func() { script.NewLanguage(kind.Dialect, other) })
	assert.Panics(t, func() { kinds.Register(kind) })
}
