package stepped

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/reference/shipper/sink"
	"github.com/shipwreck/shipwreck/reference/spooldir"
	"github.com/shipwreck/shipwreck/reference/taildir"
)

// Deliver makes an audit a sink.
func (a *audit) Deliver(_ context.Context, d shipper.Delivery) error {
	for _, run := range d.Runs {
		for _, record := range run.Records {
			a.take(record.Body)
		}
	}
	return nil
}

// writeLines appends records to a log. It syncs, or the shipper's sync would pay for it.
func (s *Site) writeLines(name string, first, end int) error {
	if err := s.FS.MkdirAll(s.path("logs"), 0o750); err != nil {
		return err
	}
	file, err := s.FS.OpenFile(s.path("logs/"+name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, min(end-first, 4096)*(recordBytes+1))
	for number := first; number < end; number++ {
		_, _ = out.Write(append(appendRecord(out.AvailableBuffer(), number), '\n')) // Flush reports it.
	}
	return errors.Join(out.Flush(), file.Sync(), file.Close())
}

func (s *Site) writeLogs(records, each int) error {
	for first := 0; first < records; first += each {
		if err := s.writeLines(fmt.Sprintf("%08d.log", first), first, min(first+each, records)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Site) tail() (feed.Source, error) {
	return taildir.New(s.FS, taildir.Options{Groups: []taildir.Group{{Name: "logs", Glob: s.path("logs/*.log")}}, Now: s.Now})
}

func (s *Site) spool() (feed.Source, error) {
	return spooldir.New(s.FS, spooldir.Options{Dir: s.path("logs"), Now: s.Now, Rand: entropy()})
}

// ship measures a shipper from its opening to its closing.
func (s *Site) ship(open func() (feed.Source, error), to shipper.Sink, work func(*shipper.Shipper) error) error {
	return s.measured(func() error {
		source, err := open()
		if err != nil {
			return err
		}
		opened, err := shipper.Open(s.FS, shipper.Options{
			StateDir: s.path("state"), Sources: []feed.Source{source}, Sink: to, Now: s.Now, Rand: entropy(),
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

func (s *Site) shipLogs(open func() (feed.Source, error), records, each int) error {
	if err := s.writeLogs(records, each); err != nil {
		return err
	}
	a := newAudit(records, each)
	return a.finish(s.ship(open, a, untilIdle))
}

func shipBacklog(s *Site, records int) error { return s.shipLogs(s.tail, records, records) }
func shipFiles(s *Site, records int) error   { return s.shipLogs(s.tail, records, 10) }
func shipSpool(s *Site, records int) error   { return s.shipLogs(s.spool, records, 100) }

func shipToFile(s *Site, records int) error {
	if err := s.writeLogs(records, records); err != nil {
		return err
	}
	out, err := sink.Parse(s.FS, "file:"+s.path("out"), sink.Options{StateDir: s.path("state")})
	if err != nil {
		return err
	}
	if err := errors.Join(s.ship(s.tail, out, untilIdle), out.Close()); err != nil {
		return err
	}
	file, err := s.FS.Open(s.path("out"))
	if err != nil {
		return err
	}
	defer file.Close()
	a, lines := newAudit(records, records), bufio.NewScanner(file)
	for lines.Scan() {
		a.take(lines.Bytes())
	}
	return a.finish(lines.Err())
}

// shipLive writes four lines before each poll, and rotates the log every 200. As
// logrotate would, it keeps a fixed number of old ones.
func shipLive(s *Site, records int) error {
	const eachPoll, eachFile, kept, poll = 4, 200, 3, 100 * time.Millisecond
	rotated := func(n int) string { return s.path(fmt.Sprint("logs/app.log.", n)) }
	write := func(first int) (err error) {
		if n := first / eachFile; first%eachFile == 0 && n > 0 {
			if err = s.FS.Rename(s.path("logs/app.log"), rotated(n)); err == nil && n > kept {
				err = s.FS.Remove(rotated(n - kept))
			}
		}
		return errors.Join(err, s.writeLines("app.log", first, min(first+eachPoll, records)))
	}
	a := newAudit(records, records)
	return a.finish(s.ship(s.tail, a, func(opened *shipper.Shipper) error {
		for first := 0; first < records; first += eachPoll {
			s.elapsed += poll
			if err := errors.Join(s.aside(func() error { return write(first) }), untilIdle(opened)); err != nil {
				return err
			}
		}
		return nil
	}))
}
