package stepped

import (
	"bytes"
	"errors"
	"io"

	"github.com/shipwreck/shipwreck/bench/internal/traffic"
	"github.com/shipwreck/shipwreck/reference/flow"
)

const waiting, done = "waiting", "done"

func (e *Env) withFlow(work func(*flow.Repository) error) error {
	r, err := flow.Open(e.FS, flow.Options{Dir: e.path("flow"), Queues: []string{waiting, done}, Now: e.Now, Rand: entropy()})
	if err != nil {
		return err
	}
	return errors.Join(work(r), r.Close())
}

// transact sends the flow file that process gives for each record to a queue, ten to a commit.
func (e *Env) transact(records int, queue string, process func(session *flow.Session, number int) (*flow.File, error)) error {
	const eachCommit = 10
	return e.withFlow(func(r *flow.Repository) error {
		for first := 0; first < records; first += eachCommit {
			session := r.Begin()
			for number := first; number < min(first+eachCommit, records); number++ {
				file, err := process(session, number)
				if err == nil {
					err = session.Transfer(file, queue)
				}
				if err != nil {
					return errors.Join(err, session.Rollback())
				}
			}
			if err := errors.Join(session.Commit(), r.Maintain()); err != nil {
				return err
			}
		}
		return nil
	})
}

func fillQueue(e *Env, records int) error {
	var content bytes.Reader
	b := newBatch(1)
	return e.transact(records, waiting, func(session *flow.Session, number int) (*flow.File, error) {
		content.Reset(b.from(number, records)[0])
		file := session.Create()
		return file, session.Write(file, &content)
	})
}

// auditQueue leaves the order free, as a queue does.
func (e *Env) auditQueue(records int, queue string) error {
	a := traffic.Backlog{Text: text, Files: 1, LinesEach: records}.Audit(false)
	var record bytes.Buffer
	return a.Finish(e.withFlow(func(r *flow.Repository) error {
		return r.Each(queue, func(_ flow.File, content io.Reader) error {
			record.Reset()
			_, err := record.ReadFrom(content)
			a.Take(record.Bytes())
			return err
		})
	}))
}

func transferAll(e *Env, records int) error {
	return e.transact(records, done, func(session *flow.Session, _ int) (*flow.File, error) { return session.Get(waiting) })
}

func auditWaiting(e *Env, records int) error { return e.auditQueue(records, waiting) }

func auditDone(e *Env, records int) error {
	return errors.Join(e.auditQueue(records, done), e.auditQueue(0, waiting))
}
