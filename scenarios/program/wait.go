package program

import (
	"cmp"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// Pace leaves room for a program that is late now and then, which is not loss.
func (w *shipperWorld) Pace() play.Pace {
	claims := &w.Subject.Claims
	scan, starting := claims.Scan(), max(0, time.Until(w.readyAt))
	// A very long line takes time in which nothing can arrive.
	const bytesPerSecond = 2 << 20
	patience := 5*time.Second + 2*scan + starting + time.Duration(w.recorder.Written()/bytesPerSecond)*time.Second
	if claims.ShipsLastLine {
		// A line that has no line feed may have to wait until its file is given up.
		patience += claims.RotateGrace
	}
	w.startupLeft = 0
	faulted := w.sinkFaulted.Swap(false)
	if w.armed = slices.DeleteFunc(w.armed, (*sinkfault.Injection).Fired); faulted || len(w.armed) > 0 {
		// Faults may come one after another. Each costs a retry, and one that hangs a timeout too.
		retries := len(w.armed)
		if faulted {
			retries++
		}
		w.backoff = time.Duration(max(retries, w.hangs))*max(claims.Retry(), w.retry) + time.Duration(w.hangs)*claims.SendTimeout
		w.progress.restart()
	}
	return play.Pace{
		Scan:     scan + max(scan/2, 300*time.Millisecond) + starting,
		Patience: patience + w.backoff, Release: patience + w.backoff + min(claims.RotateGrace, longestGrace),
	}
}

// A Wait is one for lines that have yet to arrive.
type Wait struct {
	// Limit is how long it lasts if none does. Retries is the part of that in which a sink may be tried again.
	Limit, Retries time.Duration
}

func (w *shipperWorld) Advance(span play.Span) error {
	// What a program that has delivered something does next tells a bug from a wrong set-up.
	if w.gaveUp && w.FailFast && w.progress.count() == 0 {
		return nil
	}
	if span.Meanwhile == nil {
		w.points.begin()
	}
	if span.Until != nil && w.Waiting != nil {
		defer w.Waiting(Wait{Limit: span.For, Retries: min(w.backoff, span.For)})()
	}
	began, fairBegan := time.Now(), w.clock.Now
	var lastWrite time.Time
	// A program that is working through other files is slow, and not stalled. Under a
	// flood there is always more, and the question is whether it is fair.
	renewed := span.Until != nil && span.Meanwhile == nil
	end := began.Add(span.For)
	// Most of a run is plain waiting, and dozens of runs share a core.
	w.idle = span.Until == nil && span.Meanwhile == nil && !span.Brief
	defer func() { w.idle = false }()
	check := func() (bool, error) {
		if span.Brief && time.Now().After(end) {
			return true, nil
		}
		if span.Meanwhile != nil && time.Since(lastWrite) >= poll {
			if !lastWrite.IsZero() {
				w.reproducer.wait(time.Since(began), false)
			}
			if err := span.Meanwhile(); err != nil {
				return false, err
			}
			began, lastWrite = time.Now(), time.Now()
		}
		w.noticeDeath()
		err := cmp.Or(w.failure, w.supervise())
		dead := w.child == nil && !w.willRestart() && (span.Until != nil || w.run.Process.Death != nil)
		return w.pending != play.NoCrash || dead || span.Until != nil && span.Until(), err
	}
	done, err := w.await(span.For, renewed, check)
	if !done && err == nil && span.Until != nil && w.overtime != nil && !w.gaveUp {
		done, err = w.await(w.overtime(w.recorder.History()), renewed, check)
	}
	w.reproducer.wait(time.Since(began), span.Until != nil)
	if span.Until != nil {
		// A retry interval is waited out once for each fault, and not once for each wait.
		w.backoff = max(0, w.backoff-(w.clock.Now-fairBegan))
		w.gaveUp = w.gaveUp || !done
	}
	return err
}

// unfinished follows the steps during which a record is half written.
type unfinished struct {
	from, to, step int
	// The clock's readings as the first of them began.
	fair, withheld time.Duration
}

// timeUnfinished runs as each step begins. The fair clock lengthens waits, but a
// program's own flush timer runs on the wall clock.
func (w *shipperWorld) timeUnfinished() {
	u := &w.unfinished
	step := u.step
	if u.step++; u.from == u.to || step != u.from && step != u.to {
		return
	}
	if w.child != nil && !w.paused {
		w.readClock()
	}
	if step == u.from {
		u.fair, u.withheld = w.clock.Now, w.clock.Withheld
		return
	}
	// A timer is the only way to end a framed record, so those are set close.
	allowed := max(500*time.Millisecond, (w.clock.Now-u.fair)/4)
	if setup := &w.Script.Setup; !setup.CRI && !setup.Docker && setup.Multiline == "" {
		allowed = w.clock.Now - u.fair + time.Second
	}
	if extra := w.clock.Withheld - u.withheld; extra > allowed {
		w.run.Process.HalfWrittenFor = extra
	}
}

// poll is how often a wait looks at what does not wake it.
const poll = 20 * time.Millisecond

// await lets d pass on the fair clock, unless check ends the wait first. If renewed,
// d starts again with each delivery that is progress.
func (w *shipperWorld) await(d time.Duration, renewed bool, check func() (bool, error)) (done bool, err error) {
	// A machine may starve a program for good, and the wait must still end.
	limit := 5*d + 30*time.Second
	if w.child == nil || w.paused {
		// Nothing was running that the harness could have kept waiting.
		w.clock.LastRead = time.Now()
	}
	began := time.Now()
	if began.Sub(w.clock.LastRead) >= process.ClockTick {
		w.readClock()
	}
	deadline := w.clock.Now + time.Since(w.clock.LastRead) + d
	timer := time.NewTimer(poll)
	defer timer.Stop()
	for progress := w.progress.count(); ; {
		if now := w.progress.count(); renewed && now > progress {
			progress, began, deadline = now, time.Now(), max(deadline, w.clock.Now+process.ClockTick+d)
		}
		if unread := time.Since(w.clock.LastRead); unread >= process.ClockTick || w.clock.Now+unread >= deadline {
			w.readClock()
		}
		// The clock is read first, so that a harness that was held up looks once more.
		if done, err = check(); done || err != nil {
			return done, err
		}
		// A wait that was measured out before a crash must also last for the start after it.
		deadline, limit, w.startupLeft = deadline+w.startupLeft, limit+5*w.startupLeft, 0
		if w.clock.Now >= deadline {
			return false, nil
		}
		if time.Since(began) > limit {
			w.run.Invalid = &verdict.Reason{Code: verdict.Starved, For: d, Limit: limit}
			return false, nil
		}
		timer.Reset(poll)
		if w.idle {
			timer.Reset(max(poll, min(process.ClockTick, deadline-w.clock.Now)-time.Since(w.clock.LastRead)))
		}
		select {
		case <-w.ctx.Done():
			return false, w.ctx.Err()
		case <-w.wake:
		case <-timer.C:
		}
	}
}

func (w *shipperWorld) readClock() { w.clock.Read(w.child) }
