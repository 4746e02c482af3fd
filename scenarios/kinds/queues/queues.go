// Package queues is the kind of store that holds items in named queues, and changes them in
// atomic transactions.
//
// Its workload gives each stay of an item in a queue a label of its own, so that the checker
// can follow it. It asks nothing of the order within a queue.
//
// Its names may change from one release to the next.
package queues

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/internal/suggest"
	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/kinds/store"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// Kind is transactional queues.
var Kind = store.NewKind(play.Kind{
	Dialect:  script.Dialect{Name: "queues", Settings: settings, Complete: requireNames},
	Concerns: func(subj *subject.Subject) bool { return subj.Program == nil && subj.OpenQueues != nil },
	Checker:  check.Queues,
}, newWorkload, verbs)

type workload struct {
	*store.Workload
	queues subject.Queues
}

func newWorkload(r *play.Interpreter) *workload {
	w := &workload{}
	w.Workload = store.NewWorkload(r, w)
	return w
}

func (w *workload) Open(subj *subject.Subject, env subject.Env, setup spec.Setup) (_ play.Store, err error) {
	w.queues, err = subj.OpenQueues(env, setup)
	return w.queues, err
}

var settings = map[string]script.Setting{
	"queues": {Usage: "NAME,NAME", Read: func(a *script.Args, s *script.Script) { s.Setup.Queues = readNames(a) }},
}

var (
	rewriteOption = script.Flag("rewrite")
	withoutOption = &script.Option{Name: "without", Check: checkWithout, Read: func(_ *script.Args, s *script.Step, value script.Word) { s.Word = value.Text }}

	putOptions  = []*script.Option{script.Size, store.Batch}
	moveOptions = []*script.Option{script.Size, store.Batch, rewriteOption}
	takeOnly    = script.Verb{Usage: "QUEUE COUNT", Read: readTake, Options: []*script.Option{store.Batch}}
)

var verbs = play.Verbs[*workload]{
	"start": {Do: (*workload).start, Verb: script.Verb{Options: []*script.Option{withoutOption}}},
	"put":   {Do: (*workload).transact, Verb: script.Verb{Usage: "QUEUE[,QUEUE] COUNT", Read: readPut, Options: putOptions, Writes: store.Volume}},
	"move":  {Do: (*workload).transact, Verb: script.Verb{Usage: "QUEUE QUEUE[,QUEUE] COUNT", Read: readMove, Options: moveOptions, Writes: store.Volume}},
	"drop":  {Do: (*workload).transact, Verb: takeOnly},
	"abort": {Do: (*workload).transact, Verb: takeOnly},
	"list":  {Do: (*workload).listStep},
}

func (w *workload) start(s *script.Step) error {
	if w.Up() {
		return play.ErrRunning
	}
	w.Setup.Queues = slices.DeleteFunc(slices.Clone(w.Script.Setup.Queues), func(queue string) bool { return queue == s.Word })
	return w.Start()
}

func readPut(a *script.Args, s *script.Step) {
	s.Names = readNames(a)
	store.ReadCount(a, s)
}

func readMove(a *script.Args, s *script.Step) {
	s.Path = a.Text()
	readPut(a, s)
}

func readTake(a *script.Args, s *script.Step) {
	s.Path = a.Text()
	store.ReadCount(a, s)
}

// readNames reads names with commas between them.
func readNames(a *script.Args) []string {
	const most = 16
	names := strings.Split(a.Next("a queue"), ",")
	for i, name := range names {
		if name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" || slices.Contains(names[:i], name) || i == most {
			a.Fail(fmt.Errorf("queues are up to %d different names of small letters, digits and dashes, with commas between", most))
			break
		}
	}
	return names
}

func checkWithout(s *script.Script, step *script.Step, _ int) error {
	switch queues := s.Setup.Queues; {
	case step.Word == "":
	case !slices.Contains(queues, step.Word):
		return suggest.Unknown("queue", step.Word, queues)
	case len(queues) == 1:
		return errors.New("without= would leave no queue")
	}
	return nil
}

func requireNames(s *script.Script) error {
	if s.Setup.Queues == nil {
		return errors.New("a scenario for queues needs a line that names them: queues NAME,NAME")
	}
	return nil
}
