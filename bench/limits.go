package bench

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/shipwreck/shipwreck/bench/internal/measure"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/sink"
)

const (
	copyName       = "synced copy"
	secondCopyName = "second synced copy"
	sinkName       = "verifying sink"
	// pieceBytes is what the limits read at a time.
	pieceBytes = 1 << 20
)

// syncedCopy is the least that a shipper with a queue on this disk has to do.
func (d *workDir) syncedCopy() measure.Contender {
	return measure.Contender{Subject: copyName, Limit: true, Sync: "once, at the end", Run: d.copy}
}

// secondCopy times a copy that follows another at once. On a virtual machine, memory
// that has lain free for a while must first be got back from the host, and that can
// make the first several times slower than the disk.
func (d *workDir) secondCopy() measure.Contender {
	c := d.syncedCopy()
	c.Subject, c.Run = secondCopyName, func(ctx context.Context) ([]measure.Value, error) {
		if _, err := d.copy(ctx); err != nil {
			return nil, err
		}
		return d.copy(ctx)
	}
	return c
}

func (d *workDir) copy(ctx context.Context) (values []measure.Value, err error) {
	if err := d.writeBacklog(ctx); err != nil {
		return nil, err
	}
	out, err := os.Create(filepath.Join(d.dir, "copy"))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, out.Close(), os.Remove(out.Name())) }()
	began, cpu := time.Now(), measure.CPUTime()
	// The bytes are really written: copy_file_range may only share them.
	err = d.eachPiece(ctx, func(piece []byte) error {
		_, err := out.Write(piece)
		return err
	})
	if err = errors.Join(err, out.Sync()); err != nil {
		return nil, err
	}
	return append(d.speed(time.Since(began)), measure.Cost("CPU time", "s", (measure.CPUTime()-cpu).Seconds())), nil
}

// eachPiece reads the backlog in pieces that end at the end of a line.
func (d *workDir) eachPiece(ctx context.Context, take func(piece []byte) error) error {
	buffer := make([]byte, pieceBytes+d.backlog.Text.Longest())
	for _, name := range d.backlog.Names() {
		file, err := os.Open(filepath.Join(d.logs(), name))
		for offset := int64(0); err == nil; {
			n, readErr := file.ReadAt(buffer, offset)
			piece := buffer[:bytes.LastIndexByte(buffer[:n], '\n')+1]
			if err = errors.Join(take(piece), ctx.Err()); err == nil {
				offset, err = offset+int64(len(piece)), readErr
			}
		}
		file.Close()
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
	return nil
}

// bareSink is the most that the harness could credit a shipper with. Its sender only
// reads and posts, one request at a time.
func (d *workDir) bareSink() measure.Contender {
	const kind = "http-lines"
	return measure.Contender{Subject: sinkName, Limit: true, Sink: kind, Sync: "nothing", Run: func(ctx context.Context) ([]measure.Value, error) {
		if err := d.writeBacklog(ctx); err != nil {
			return nil, err
		}
		received := newArrivals(d.backlog.Audit(true))
		receiver, err := sink.Open(kind, sink.Options{Inspect: received.take, Record: func(history.Event) bool { return true }})
		if err != nil {
			return nil, err
		}
		began := time.Now()
		err = d.post(ctx, receiver.Port())
		receiver.Flush()
		if err = errors.Join(err, receiver.Close()); err != nil {
			return nil, err
		}
		counts, latest := received.snapshot()
		return d.speed(latest.Sub(began)), counts.Finish(nil)
	}}
}

func (d *workDir) post(ctx context.Context, port int) error {
	conn, err := net.DialTCP("tcp4", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		return err
	}
	defer conn.Close()
	answers := bufio.NewReader(conn)
	return d.eachPiece(ctx, func(piece []byte) error {
		request := net.Buffers{fmt.Appendf(nil, "POST / HTTP/1.1\r\nHost: sink\r\nContent-Length: %d\r\n\r\n", len(piece)), piece}
		if _, err := request.WriteTo(conn); err != nil {
			return err
		}
		answer, err := http.ReadResponse(answers, nil)
		if err != nil {
			return err
		}
		if err := answer.Body.Close(); err != nil || answer.StatusCode == http.StatusOK {
			return err
		}
		return fmt.Errorf("the sink answered %s", answer.Status)
	})
}
