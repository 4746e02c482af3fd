package program

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/sink"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// explain plays the start of a failed control run again, and adds what the shipper did to the
// failure. To watch it can disturb it, so no run that counts is watched.
func explain(ctx context.Context, c Case, failed controlResult) {
	cause := failed.failure.Reason.Cause
	explained := []verdict.Code{verdict.NothingArrived, verdict.SomeArrived, verdict.SinkComplained, verdict.JoinsLines, verdict.Died, verdict.CannotStore}
	if cause == nil || !slices.Contains(explained, cause.Code) || cause.Code == verdict.Died && cause.Death.Cause != verdict.Exited {
		return
	}
	p := c.Subject.Pipeline()
	a := &verdict.Activity{
		For: 2 * time.Second, Isolated: p.Isolated(), Listens: sink.Listens(c.Subject.Program.Sink), Exited: cause.Code == verdict.Died,
		Command: failed.run.Process.Args, Unshaped: p != nil && !p.HasShapes() && cause.Code == verdict.NothingArrived,
	}
	if a.Isolated {
		// A production configuration is slower to start than one that was written for a test.
		a.For = 10 * time.Second
	}
	c.observer, c.overtime = &observer{activity: a}, nil
	ctx, cancel := context.WithTimeout(ctx, a.For)
	defer cancel()
	_, _ = c.Play(ctx) // Only the observer matters, and the time usually runs out.
	run, hide := failed.run, c.observer.hide
	if hide == nil {
		return
	}
	greeting, _, _ := strings.Cut(hide(string(run.heard.Greeting)), "\n")
	a.Greeting, a.RefusedTLS = shortened(strings.TrimSuffix(greeting, "\r")), run.heard.RefusedTLS
	if cause.Code == verdict.NothingArrived {
		a.Foreign = shortened(hide(string(run.foreign)))
	}
	if a.BeganTLS = run.heard.BeganTLS; run.heard.Fits != c.Subject.Program.Sink && cause.Code != verdict.SomeArrived {
		a.OtherSink = run.heard.Fits
	}
	a.LastOutput, a.HoldsLastRecord = shortened(lastLine(run.Process.Stderr)), verdict.HoldsLastRecord(run.History)
	failed.failure.Reason.Activity = a
}

// The stop is when some shippers first store anything.
const stopControl = "control\nwrite app.log 1\nstart\nawait app.log#1\nstop\n"

// cannotStore is nil unless an isolated shipper has repeated lines after a clean restart, and is then
// seen to write where it may not. Its manifest lacks a directory, so the repeats are not its fault.
func cannotStore(ctx context.Context, restarted Case, restart controlResult) *verdict.ControlFailure {
	if !restarted.Subject.Pipeline().Isolated() || restart.run == nil {
		return nil
	}
	judged := verdict.Judge(restarted.policy(), &restart.run.Run)
	if judged.Checked.Repeated == 0 {
		return nil
	}
	restart.failure = &verdict.ControlFailure{Run: judged, Reason: &verdict.Reason{
		Code: verdict.ControlFailed, Control: verdict.Control{Restart: true}, Cause: &verdict.Reason{Code: verdict.CannotStore},
	}}
	restarted.Script = mustParse(stopControl)
	explain(ctx, fitted(restarted), restart)
	if a := restart.failure.Reason.Activity; a == nil || len(a.ReadOnly) == 0 {
		return nil
	}
	return restart.failure
}

func shortened(text string) string {
	const longest = 240
	if len(text) > longest {
		return strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return text
}
