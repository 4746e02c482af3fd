package sink

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/shipper"
)

const (
	// A new connection is watched for an early close before it is sent anything. Right
	// after a delivery has passed, the shorter wait keeps a backlog moving.
	earlyCloseWait      = 200 * time.Millisecond
	shortEarlyCloseWait = 25 * time.Millisecond
	// closeWait is how long a receiver has to close. It fits in the grace of a stop.
	closeWait = 3 * time.Second
	// longWatchFor is how long a receiver that closes unasked is watched for longer. That
	// must end, since its successor may close idle connections.
	longWatchFor = time.Minute
)

// TCP writes lines to a plain TCP receiver.
//
// Plain TCP has one acknowledgement: a receiver that closes with bytes unread resets
// the connection. So each delivery has a connection of its own, and is taken when the
// sink has closed its side and the receiver has then closed cleanly. A receiver that
// closes first, as a proxy with no backend does, has taken nothing. Once both sides have
// closed there is no reset, so a late close counts only if the receiver then leaves
// an empty connection open for longer.
//
// Some receivers never close. After three seconds, lines that the receiver's host has
// acknowledged count as taken, and later ones share a connection that stays open. The
// sink remembers the last of them, and sends them again if their connection is reset.
// Until that works they are in the file "tcp-sink" of the state directory, as lines.
//
// What a receiver has read and not stored when it dies is lost. A failed delivery can end
// in mid-line and is repeated whole, so the receiver should drop what has no LF.
type TCP struct {
	fs                  afero.Fs
	address, resendPath string
	timeout             time.Duration
	logger              *slog.Logger

	// unclosed is the connection that the receiver has not closed in its turn. While
	// there is one, deliveries go on shared.
	unclosed, shared *connection
	passedAt         time.Time
	// longWatch outlasts the connections of a receiver that closed unasked at unaskedAt.
	longWatch time.Duration
	unaskedAt time.Time
	// resend is the lines to send again, and stored how many of their bytes are on disk.
	resend []byte
	stored int
	loaded bool
	lines  []byte
}

// NewTCP returns a sink for address, which is HOST:PORT.
func NewTCP(fs afero.Fs, address string, options Options) (*TCP, error) {
	if err := checkHostPort(address); err != nil {
		return nil, fmt.Errorf("TCP sink: %w", err)
	}
	t := &TCP{fs: fs, address: address, timeout: cmp.Or(options.Timeout, defaultTimeout), logger: options.logger()}
	if options.StateDir != "" {
		t.resendPath = filepath.Join(options.StateDir, "tcp-sink")
	}
	return t, nil
}

// Deliver implements shipper.Sink.
func (t *TCP) Deliver(ctx context.Context, d shipper.Delivery) error {
	if err := t.Recheck(ctx); err != nil {
		return err
	}
	t.lines = appendLines(t.lines[:0], d, 0)
	sent, err := t.send(ctx, t.lines)
	if err != nil && sent && ctx.Err() == nil {
		return &shipper.DeliveryError{Err: err, Cause: shipper.Unexplained}
	}
	return err
}

// Recheck implements shipper.Rechecker.
func (t *TCP) Recheck(ctx context.Context) error {
	if err := t.loadResend(); err != nil {
		return err
	}
	if t.unclosed != nil && t.unclosed.hasEnded() {
		t.retire(&t.unclosed)
	}
	if t.shared != nil && t.shared.hasEnded() {
		t.retire(&t.shared)
	}
	if len(t.resend) == 0 && (t.shared == nil || t.unclosed != nil) {
		return nil
	}
	// A full disk must not keep the lines from being sent.
	storeErr := t.storeResend()
	// With nothing to resend, this closes the shared connection of a receiver that was only slow.
	for first := true; first || len(t.resend) > 0; first = false {
		part := wholeLines(t.resend, resendBytes)
		if _, err := t.send(ctx, part); err != nil {
			return errors.Join(fmt.Errorf("repeat lines that may not have been read: %w", err), storeErr)
		}
		t.resend = t.resend[len(part):]
	}
	return t.storeResend()
}

// send reports whether the lines can be why it failed.
func (t *TCP) send(ctx context.Context, lines []byte) (sent bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	fresh := t.shared == nil
	if fresh {
		wait := earlyCloseWait
		if time.Since(t.passedAt) < shortEarlyCloseWait {
			wait = shortEarlyCloseWait
		}
		if time.Since(t.unaskedAt) < longWatchFor {
			wait = max(wait, t.longWatch)
		}
		if t.shared, err = connect(ctx, t.address, min(wait, t.timeout/4)); err != nil {
			return false, fmt.Errorf("connect to %s: %w", t.address, err)
		}
	}
	closed := false
	if t.unclosed != nil {
		err = t.shared.write(ctx, lines)
	} else {
		closed, err = t.shared.writeAndClose(ctx, lines, min(closeWait, t.timeout/2))
	}
	if err != nil {
		t.retire(&t.shared)
		return true, fmt.Errorf("send to %s: %w", t.address, err)
	}
	if closed && fresh && t.shared.closedLate() {
		if err := t.checkClose(ctx, t.shared.endedAt.Sub(t.shared.opened)); err != nil {
			t.retire(&t.shared)
			return false, fmt.Errorf("send to %s: %w", t.address, err)
		}
	}
	if t.shared.remember(lines); closed {
		t.retire(&t.shared)
	} else if t.unclosed == nil {
		t.unclosed, t.shared = t.shared, nil
		t.logger.Info("the receiver does not close, so lines count as delivered once its host has them", "address", t.address)
	}
	t.passedAt = time.Now()
	return true, nil
}

// checkClose tells a slow receiver from one that closes every connection after a time,
// read or not, by whether an empty one outlasts the one that had the lines.
func (t *TCP) checkClose(ctx context.Context, lasted time.Duration) error {
	watch := lasted + lasted/4 + shortEarlyCloseWait
	empty, err := connect(ctx, t.address, watch)
	switch {
	case err == nil:
		// Nothing was written, so there is nothing that this could report.
		_ = empty.Close()
	case errors.Is(err, errEarlyClose):
		t.longWatch, t.unaskedAt = watch, time.Now()
		return err
	case errors.Is(err, context.Canceled):
		return err
	}
	// A receiver that has stopped listening may well have read its last connection.
	return nil
}

// retire ends a connection. Only a clean close shows that its lines were read.
func (t *TCP) retire(place **connection) {
	c := *place
	if *place = nil; !c.abandon() && len(c.unconfirmed) > 0 {
		t.resend = append(t.resend, c.unconfirmed...)
		t.logger.Warn("a connection broke with lines that may not have been read, so they are repeated",
			"address", t.address, "lines", bytes.Count(c.unconfirmed, []byte{'\n'}))
	}
}

func (t *TCP) loadResend() error {
	if t.loaded || t.resendPath == "" {
		return nil
	}
	resend, err := afero.ReadFile(t.fs, t.resendPath)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("read the lines to repeat: %w", err)
	}
	t.resend, t.stored, t.loaded = resend, len(resend), true
	return nil
}

func (t *TCP) storeResend() (err error) {
	switch {
	case t.stored == len(t.resend) || t.resendPath == "":
		return nil
	case len(t.resend) > 0:
		err = durable.WriteFile(t.fs, t.resendPath, t.resend)
	default:
		if err = t.fs.Remove(t.resendPath); err == nil || errors.Is(err, os.ErrNotExist) {
			err = durable.SyncDir(t.fs, filepath.Dir(t.resendPath))
		}
	}
	if err != nil {
		return fmt.Errorf("store the lines to repeat: %w", err)
	}
	t.stored = len(t.resend)
	return nil
}

// Close ends the connections. Lines that are known to need repeating wait for the next start.
func (t *TCP) Close() error {
	for _, place := range []**connection{&t.unclosed, &t.shared} {
		if c := *place; c != nil && c.hasEnded() {
			t.retire(place)
		} else if c != nil {
			// The receiver's host has every line, so there is nothing that this could report.
			_ = c.Close()
			*place = nil
		}
	}
	if len(t.resend) > 0 && t.resendPath == "" {
		return fmt.Errorf("%d lines may not have been read by %s", bytes.Count(t.resend, []byte{'\n'}), t.address)
	}
	return t.storeResend()
}
