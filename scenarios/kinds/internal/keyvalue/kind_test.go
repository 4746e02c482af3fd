// Package keyvalue is a small kind of subject that only its own tests know. It shows that a kind
// takes one package and one registration, and is a model for the next.
package keyvalue

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/kinds/store"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func init() { kinds.Register(kind) }

// A Store is what a subject of this kind opens.
type Store interface {
	// Set returns once the value is durable.
	Set(key string, value []byte) error
	Get(key string) (value []byte, found bool, err error)
	play.Store
}

var kind = store.NewKind(play.Kind{
	Dialect:  script.Dialect{Name: "a key-value store", Settings: settings},
	Concerns: func(subj *subject.Subject) bool { return subject.OpenerOf[Store](subj) != nil },
	Checker:  check.Store(checkGets),
}, newWorkload, play.Verbs[*workload]{
	"set": {Do: (*workload).setStep, Verb: script.Verb{Usage: "KEY", Read: readKey, Options: []*script.Option{script.Size}}},
	"get": {Do: (*workload).getStep, Verb: script.Verb{Usage: "KEY", Read: readKey}},
})

func readKey(a *script.Args, s *script.Step) { s.Word = a.Text() }

// keyCount is how many keys concurrent clients share.
var keyCount = &script.Option{}

var settings = map[string]script.Setting{
	"keys": {Usage: "COUNT", Read: func(a *script.Args, s *script.Script) { s.Set(keyCount, a.Count(1, 16)) }},
}

type workload struct {
	*store.Workload
	store Store
	// keys are those that have been set, in that order.
	keys []string
}

func newWorkload(r *play.Interpreter) *workload {
	w := &workload{}
	w.Workload = store.NewWorkload(r, w)
	return w
}

func (w *workload) Open(subj *subject.Subject, env subject.Env, setup spec.Setup) (_ play.Store, err error) {
	w.store, err = subject.OpenerOf[Store](subj)(env, setup)
	return w.store, err
}

func (w *workload) ReadAll(c *store.Client) {
	for _, key := range w.keys {
		w.get(c, key)
	}
}

func (w *workload) StoreFresh(c *store.Client) { w.set(c, "fresh", 0) }

func (w *workload) AnyCall(c *store.Client, s *script.Step) {
	key := fmt.Sprint("key-", w.Choices.Pick("key", max(w.Script.Number(keyCount), 1)))
	if w.Choices.Pick("call", 2) == 0 {
		w.set(c, key, s.Number(script.Size))
	} else {
		w.get(c, key)
	}
}

func (w *workload) setStep(s *script.Step) error {
	return w.Perform(func(c *store.Client) { w.set(c, s.Word, s.Number(script.Size)) })
}

func (w *workload) getStep(s *script.Step) error {
	return w.Perform(func(c *store.Client) { w.get(c, s.Word) })
}

func (w *workload) set(c *store.Client, key string, size int) {
	w.Locked(func() {
		if !slices.Contains(w.keys, key) {
			w.keys = append(w.keys, key)
		}
	})
	value := w.UniqueBody(size)
	request := history.Event{Kind: history.Called, Text: "set", Name: key, Records: [][]byte{value}}
	c.Call(request, &history.Event{}, func() error { return w.store.Set(key, bytes.Clone(value)) })
}

func (w *workload) get(c *store.Client, key string) {
	var answer history.Event
	c.Call(history.Event{Kind: history.Called, Text: "get", Name: key}, &answer, func() error {
		value, found, err := w.store.Get(key)
		if found {
			answer.Records = [][]byte{bytes.Clone(value)}
		}
		return err
	})
}

// A call has the places of its request and, if it succeeded, of its answer.
type call struct{ began, ended int }

// checkGets holds each get to the sets that were acknowledged before it began. No scenario here
// has a disk fault, so any error violates liveness.
func checkGets(events history.History, _ spec.Claims, r *check.Result) {
	const never = math.MaxInt
	open, sets := map[int]*call{}, map[string][]*call{}
	for i, e := range events {
		switch c := open[e.Client]; {
		case e.Kind == history.Called:
			if open[e.Client] = (&call{i, never}); e.Text == "set" {
				sets[e.Name] = append(sets[e.Name], open[e.Client])
			}
		case e.Kind == history.Failed || e.Kind == history.Reported:
			r.Add(spec.Live, 1, e.Text)
		case e.Kind == history.Returned && events[c.began].Text == "set":
			c.ended = i
			r.Owed++
		case e.Kind == history.Returned:
			key := events[c.began].Name
			// With no value, it shows a set that came before all others.
			seen := &call{-1, -1}
			if len(e.Records) > 0 {
				n := slices.IndexFunc(sets[key], func(set *call) bool { return bytes.Equal(events[set.began].Records[0], e.Records[0]) })
				if n < 0 {
					r.Corrupt++
					r.Add(spec.Intact, 1, key+" has a value that was never set")
					continue
				}
				seen = sets[key][n]
			}
			if slices.ContainsFunc(sets[key], func(set *call) bool { return seen.ended < set.began && set.ended < c.began }) {
				r.Lost++
				r.Add(spec.NoLoss, 1, key+" has lost an acknowledged value")
			}
		}
	}
}
