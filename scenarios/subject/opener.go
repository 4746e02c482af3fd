package subject

import (
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// An Opener is an [Open] of any type.
type Opener interface{ isOpener() }

// Open creates or recovers a store in env.State, for a kind that has no field in [Subject].
// S is the interface that the kind declares for its stores.
type Open[S any] func(env Env, setup spec.Setup) (S, error)

func (Open[S]) isOpener() {}

// OpenerOf gives the subject's first opener of an S, or nil if it is not of that kind.
func OpenerOf[S any](subj *Subject) Open[S] {
	for _, opener := range subj.Openers {
		if open, ok := opener.(Open[S]); ok {
			return open
		}
	}
	return nil
}
