package stores

import (
	"bytes"
	"errors"
	"io"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/flow"
)

const (
	waiting, done = "waiting", "done"
	attribute     = "record"
)

// flowCreation makes each record the content of a new flow file.
var flowCreation = Subject{
	Name: reference,
	Sync: "fdatasync of the content, then of the journal, before each return",
	Create: func(dir string, _ Load) (Appender, error) {
		return openFlow(dir, func(session *flow.Session, record []byte) (*flow.File, error) {
			file := session.Create()
			return file, session.Write(file, bytes.NewReader(record))
		})
	},
	Replay: func(dir string, visit func([]byte) error) error {
		var record bytes.Buffer
		return replayFlow(dir, func(_ flow.File, content io.Reader) error {
			record.Reset()
			if _, err := record.ReadFrom(content); err != nil {
				return err
			}
			return visit(record.Bytes())
		})
	},
}

// flowTransfer takes a flow file from one queue for each record, sets the record as an
// attribute and passes the file to another, so that only the journal is written.
var flowTransfer = Subject{
	Name: reference,
	Sync: "fdatasync of the journal before each return",
	Create: func(dir string, load Load) (Appender, error) {
		f, err := openFlow(dir, func(session *flow.Session, record []byte) (*flow.File, error) {
			file, err := session.Get(waiting)
			if err != nil {
				return nil, err
			}
			return file, session.Update(file, attribute, string(record))
		})
		if err != nil {
			return nil, err
		}
		if err := f.enqueue(load.Records()); err != nil {
			return nil, errors.Join(err, f.Close())
		}
		return f, nil
	},
	Replay: func(dir string, visit func([]byte) error) error {
		return replayFlow(dir, func(file flow.File, _ io.Reader) error { return visit([]byte(file.Attributes[attribute])) })
	},
}

// A processor returns the flow file that holds a record.
type processor func(session *flow.Session, record []byte) (*flow.File, error)

type flowAppender struct {
	*flow.Repository
	process processor
}

func openFlow(dir string, process processor) (flowAppender, error) {
	repository, err := flow.Open(afero.NewOsFs(), flow.Options{Dir: dir, Queues: []string{waiting, done}})
	return flowAppender{repository, process}, err
}

func (f flowAppender) Append(_ int, records [][]byte) error {
	session := f.Begin()
	for _, record := range records {
		file, err := f.process(session, record)
		if err == nil {
			err = session.Transfer(file, done)
		}
		if err != nil {
			return errors.Join(err, session.Rollback())
		}
	}
	return session.Commit()
}

// enqueue leaves so many empty flow files waiting.
func (f flowAppender) enqueue(count int) error {
	const perCommit = 1000
	for ; count > 0; count -= perCommit {
		session := f.Begin()
		for range min(count, perCommit) {
			if err := session.Transfer(session.Create(), waiting); err != nil {
				return err
			}
		}
		if err := session.Commit(); err != nil {
			return err
		}
	}
	return nil
}

func replayFlow(dir string, visit func(flow.File, io.Reader) error) error {
	f, err := openFlow(dir, nil)
	if err != nil {
		return err
	}
	err = f.Each(done, visit)
	if err == nil {
		err = f.Each(waiting, func(flow.File, io.Reader) error { return errors.New("a flow file has not left its first queue") })
	}
	return errors.Join(err, f.Close())
}
