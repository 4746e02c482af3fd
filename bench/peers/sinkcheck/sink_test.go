package sinkcheck

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/sink"
	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

// A testSink is a sink, and what its history says.
type testSink struct {
	sink.Receiver
	t    *testing.T
	name string
	// idempotent says that its client has the sink drop what it repeats.
	idempotent bool

	mu       sync.Mutex
	arrivals map[string]int
	// sinceLoss holds the bodies that have arrived since the last lost
	// acknowledgement, and unexcused those that did so twice.
	sinceLoss map[string]bool
	unexcused []string
	acksLost  int
}

func open(t *testing.T, name, field string) *testSink {
	t.Helper()
	r := &testSink{t: t, name: name, arrivals: map[string]int{}, sinceLoss: map[string]bool{}}
	var err error
	r.Receiver, err = sink.Open(name, sink.Options{Record: r.record, Field: field})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, r.Close()) })
	return r
}

func (r *testSink) record(e history.Event) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if body := string(e.Data); e.Kind == history.Delivered {
		if r.sinceLoss[body] {
			r.unexcused = append(r.unexcused, body)
		}
		r.arrivals[body]++
		r.sinceLoss[body] = true
	} else if e.Kind == history.AckLost {
		r.acksLost++
		clear(r.sinceLoss)
	}
	return true
}

func (r *testSink) address() string { return fmt.Sprint("127.0.0.1:", r.Port()) }

func (r *testSink) count(body string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.arrivals[body]
}

func (r *testSink) lost() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.acksLost
}

func (r *testSink) inject(f sinkfault.Fault) *sinkfault.Injection {
	r.t.Helper()
	i := &sinkfault.Injection{Fault: f}
	require.NoError(r.t, r.Receiver.(sink.FaultInjector).Inject(i))
	return i
}

// await waits for the bodies to arrive, and sends nothing meanwhile.
func (r *testSink) await(bodies ...string) {
	r.t.Helper()
	for _, body := range bodies {
		require.Eventually(r.t, func() bool { return r.count(body) > 0 || len(r.Complaints()) > 0 }, time.Minute, 10*time.Millisecond, "%.40q", body)
		require.Empty(r.t, r.Complaints())
	}
}

// A client is told to ship bodies, and keeps trying until they are acknowledged.
type client func(bodies ...string)

// throughFaults ships awkward bodies, then a few records into each fault.
func (r *testSink) throughFaults(ship client, awkward ...string) {
	r.t.Helper()
	var sent []string
	send := func(bodies ...string) []string {
		sent = append(sent, bodies...)
		ship(bodies...)
		return bodies
	}
	// await keeps a trickle going: some clients look at a connection only to send.
	await := func(what string, condition func() bool) {
		r.t.Helper()
		for i, deadline := 1, time.Now().Add(time.Minute); !condition(); i++ {
			require.Empty(r.t, r.Complaints())
			require.True(r.t, time.Now().Before(deadline), "waiting for %s", what)
			if time.Sleep(10 * time.Millisecond); i%30 == 0 {
				send(fmt.Sprint("trickle ", len(sent)))
			}
		}
	}
	settle := func(what string) {
		r.t.Helper()
		owed := slices.Clone(sent)
		await(what, func() bool { return !slices.ContainsFunc(owed, func(body string) bool { return r.count(body) == 0 }) })
	}
	send(awkward...)
	settle("the first records")
	assert.Zero(r.t, r.lost(), "an acknowledgement was called lost with no fault")

	if injector, ok := r.Receiver.(sink.FaultInjector); ok && sink.Acknowledges(r.name) {
		for _, outage := range []struct {
			name string
			kind sinkfault.Kind
			// firings above one make a client give up on a connection.
			firings int
		}{{"refusal", sinkfault.Down, 1}, {"stall", sinkfault.Stall, 1}, {"long stall", sinkfault.Stall, 2}} {
			fault := &sinkfault.Injection{Fault: sinkfault.Fault{Kind: outage.kind}}
			require.NoError(r.t, injector.Inject(fault))
			held := send(outage.name+" 1", outage.name+" 2")
			if r.name == "otlp-grpc" && outage.firings > 1 {
				// Its client gives up on a call and keeps the connection, so the sink sees no second one yet.
				await(outage.name, fault.Fired)
				time.Sleep(2 * timeout)
			} else {
				await(outage.name, func() bool { return fault.Firings() >= outage.firings })
			}
			assert.Zero(r.t, r.count(held[0]), outage.name)
			require.NoError(r.t, injector.Inject(&sinkfault.Injection{Fault: sinkfault.Fault{Kind: sinkfault.Up}}))
			settle("the end of the " + outage.name)
		}
		dropped := injector.Interrupt(sink.BeforeDelivery, func() {})
		send("drop 1", "drop 2")
		await("a drop", dropped)
		settle("what was dropped")

		before, ackLost := r.lost(), injector.Interrupt(sink.BeforeAck, func() {})
		send("lost 1", "lost 2")
		await("a lost acknowledgement", ackLost)
		assert.Greater(r.t, r.lost(), before)
		repeated := func() bool { return slices.ContainsFunc(sent, func(body string) bool { return r.count(body) > 1 }) }
		if r.idempotent {
			// These follow the repeat, whatever their topic.
			send("last 1", "last 10")
		} else {
			await("a repeat", repeated)
		}
		settle("the last records")
		assert.Equal(r.t, !r.idempotent, repeated())
	}

	assert.Empty(r.t, r.Complaints())
	r.mu.Lock()
	defer r.mu.Unlock()
	assert.Empty(r.t, r.unexcused, "repeats that no lost acknowledgement explains")
	for body := range r.arrivals {
		assert.Contains(r.t, sent, body)
	}
}
