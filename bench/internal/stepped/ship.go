package stepped

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/shipwreck/shipwreck/bench/internal/traffic"
	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/reference/shipper/sink"
	"github.com/shipwreck/shipwreck/reference/spooldir"
	"github.com/shipwreck/shipwreck/reference/taildir"
)

type auditSink struct{ *traffic.Audit }

func (a auditSink) Deliver(_ context.Context, d shipper.Delivery) error {
	for _, run := range d.Runs {
		for _, record := range run.Records {
			a.Take(record.Body)
		}
	}
	return nil
}

// writeLines appends records to the live log. It syncs, or the shipper's sync would pay for it.
func (e *Env) writeLines(first, end int) error {
	if err := e.FS.MkdirAll(e.path("logs"), 0o750); err != nil {
		return err
	}
	file, err := e.FS.OpenFile(e.path("logs/app.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640)
	if err != nil {
		return err
	}
	_, err = file.Write(text.AppendLines(nil, first, end))
	return errors.Join(err, file.Sync(), file.Close())
}

func (e *Env) tail() (feed.Source, error) {
	return taildir.New(e.FS, taildir.Options{Groups: []taildir.Group{{Name: "logs", Glob: e.path("logs/*.log")}}, Now: e.Now})
}

func (e *Env) spool() (feed.Source, error) {
	return spooldir.New(e.FS, spooldir.Options{Dir: e.path("logs"), Now: e.Now, Rand: entropy()})
}

// ship measures a shipper from its opening to its closing.
func (e *Env) ship(open func() (feed.Source, error), to shipper.Sink, work func(*shipper.Shipper) error) error {
	return e.measured(func() error {
		source, err := open()
		if err != nil {
			return err
		}
		opened, err := shipper.Open(e.FS, shipper.Options{
			StateDir: e.path("state"), Sources: []feed.Source{source}, Sink: to, Now: e.Now, Rand: entropy(),
		})
		if err != nil {
			return errors.Join(err, source.Close())
		}
		return errors.Join(work(opened), opened.Close())
	})
}

func untilIdle(s *shipper.Shipper) error {
	for {
		if busy, err := s.Step(context.Background()); !busy || err != nil {
			return err
		}
	}
}

func (e *Env) shipLogs(open func() (feed.Source, error), logs traffic.Backlog) error {
	if err := logs.Write(context.Background(), e.FS, e.path("logs")); err != nil {
		return err
	}
	a := logs.Audit(true)
	return a.Finish(e.ship(open, auditSink{a}, untilIdle))
}

func shipBacklog(e *Env, records int) error { return e.shipLogs(e.tail, backlog(records, records)) }
func shipFiles(e *Env, records int) error   { return e.shipLogs(e.tail, backlog(records, 10)) }
func shipSpool(e *Env, records int) error   { return e.shipLogs(e.spool, backlog(records, 100)) }

func shipToFile(e *Env, records int) error {
	if err := backlog(records, records).Write(context.Background(), e.FS, e.path("logs")); err != nil {
		return err
	}
	out, err := sink.Parse(e.FS, "file:"+e.path("out"), sink.Options{StateDir: e.path("state")})
	if err != nil {
		return err
	}
	if err := errors.Join(e.ship(e.tail, out, untilIdle), out.Close()); err != nil {
		return err
	}
	file, err := e.FS.Open(e.path("out"))
	if err != nil {
		return err
	}
	defer file.Close()
	a, lines := newAudit(records), bufio.NewScanner(file)
	for lines.Scan() {
		a.Take(lines.Bytes())
	}
	return a.Finish(lines.Err())
}

// shipLive writes four lines before each poll, and rotates the log every 200. As
// logrotate would, it keeps a fixed number of old ones.
func shipLive(e *Env, records int) error {
	const eachPoll, eachFile, kept, poll = 4, 200, 3, 100 * time.Millisecond
	rotated := func(n int) string { return e.path(fmt.Sprint("logs/app.log.", n)) }
	write := func(first int) (err error) {
		if n := first / eachFile; first%eachFile == 0 && n > 0 {
			if err = e.FS.Rename(e.path("logs/app.log"), rotated(n)); err == nil && n > kept {
				err = e.FS.Remove(rotated(n - kept))
			}
		}
		return errors.Join(err, e.writeLines(first, min(first+eachPoll, records)))
	}
	a := newAudit(records)
	return a.Finish(e.ship(e.tail, auditSink{a}, func(opened *shipper.Shipper) error {
		for first := 0; first < records; first += eachPoll {
			e.elapsed += poll
			if err := errors.Join(e.unmeasured(func() error { return write(first) }), untilIdle(opened)); err != nil {
				return err
			}
		}
		return nil
	}))
}
