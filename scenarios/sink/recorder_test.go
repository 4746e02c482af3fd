package sink

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

func TestBodiesStayBytes(t *testing.T) {
	eachAcknowledgingSink(t, func(r *testSink) {
		bodies := []string{"a\xff\xc3 \x00\r", "", " 😀\"\\ ", strings.Repeat("long", 50_000)}
		if Frames(r.name) {
			bodies = append(bodies, "two\nlines\n")
		}
		r.connect().ship(bodies...).ship("next").Close()
		records := slices.DeleteFunc(r.history(), func(e string) bool { return e == acked })
		assert.Equal(r.t, append(bodies, "next"), records)
	})
}

func TestDownRefusesAndKeepsAFaultForLater(t *testing.T) {
	eachAcknowledgingSink(t, func(r *testSink) {
		before := r.connect().ship("a")
		down := r.inject(sinkfault.Down)
		happened := r.cut(BeforeAck)
		if before.send("b"); r.name == "otlp-grpc" || r.name == "kafka" {
			// A call that fails leaves its connection open.
			require.NoError(r.t, before.CloseWrite())
		}
		for _, answer := range []string{before.rest(), r.exchange(r.hello + r.encode("c"))} {
			assert.True(r.t, answer == "" || strings.HasPrefix(answer, "HTTP/1.1 503 ") || strings.Contains(answer, "\x02"+strconv.Itoa(grpcUnavailable)) ||
				strings.Contains(answer, string(rune(kafkaNotEnoughReplicas))+be32(-1)), answer)
		}
		assert.Equal(r.t, []string{"a", acked}, r.history())
		assert.Equal(r.t, 2, down.Firings())
		assert.False(r.t, happened())

		r.inject(sinkfault.Up)
		assert.Empty(r.t, r.connect().send("b", "c").rest())
		assert.Equal(r.t, []string{"b", "c", lost}, r.history())
		assert.True(r.t, happened())
	})
}

func TestFaultsHitOneDeliveryEachInOrder(t *testing.T) {
	eachAcknowledgingSink(t, func(r *testSink) {
		dropped, ackLost := r.cut(BeforeDelivery), r.cut(BeforeAck)
		r.exchange(r.hello + r.encode())
		assert.False(r.t, dropped(), "an empty delivery")
		assert.Empty(r.t, r.connect().send("a").rest())
		assert.True(r.t, dropped())
		assert.False(r.t, ackLost())
		assert.Empty(r.t, r.connect().send("b").rest())
		assert.True(r.t, ackLost())
		r.connect().ship("c").Close()
		assert.Equal(r.t, []string{"b", lost, "c", acked}, r.history())
	})
}

func TestAnInterruptionComesAtItsPointAndMayFlush(t *testing.T) {
	eachAcknowledgingSink(t, func(r *testSink) {
		for at, want := range map[Point][]string{BeforeDelivery: nil, BeforeAck: {"a", "b", lost}} {
			seen := make(chan []string, 1)
			happened := r.injector.Interrupt(at, func() { seen <- r.history() })
			assert.Empty(r.t, r.connect().send("a", "b").rest())
			assert.True(r.t, happened())
			assert.Equal(r.t, want, <-seen)
			assert.Empty(r.t, r.history())
		}
	})
}

func TestAStallEndsByAnsweringOnlyThoseWhoWaited(t *testing.T) {
	eachAcknowledgingSink(t, func(r *testSink) {
		patient, impatient := r.connect(), r.connect()
		stall := r.inject(sinkfault.Stall)
		patient.send("waited")
		impatient.send("gave up")
		r.await(func() bool { return stall.Firings() == 2 })
		impatient.Close()
		assert.Empty(r.t, r.history())

		r.inject(sinkfault.Up)
		patient.expect(r.ack(1)).Close()
		assert.Equal(r.t, []string{"waited", acked}, r.history())
	})
}

func TestAfterAStallAnAbandonedWindowGoesBeforeItsRepeat(t *testing.T) {
	for range 10 {
		r := open(t, "beats", Options{})
		first := r.connect().ship("a")
		stall := r.inject(sinkfault.Stall)
		first.send("b")
		r.await(func() bool { return stall.Firings() == 1 })
		// With the buffers full, the sink cannot see that this end is closed.
		require.NoError(t, first.SetWriteDeadline(time.Now().Add(20*time.Millisecond)))
		_, err := first.Write([]byte("2W" + be32(1) + "2J" + be32(1) + be32(1<<27)))
		for filler := make([]byte, 1<<20); err == nil; {
			_, err = first.Write(filler)
		}
		first.Close()
		second := r.dial().send("b")
		r.await(func() bool { return stall.Firings() == 2 })
		r.inject(sinkfault.Up)
		second.expect(r.ack(1)).Close()
		// Where the closing does get through, the first "b" is never taken.
		assert.Contains(t, [][]string{{"a", acked, "b", lost, "b", acked}, {"a", acked, "b", acked}}, r.history())
	}
}

func TestAnAnswerLeftUnreadIsLostBeforeTheRepeat(t *testing.T) {
	eachAcknowledgingSink(t, func(r *testSink) {
		first := r.connect().send("a")
		r.await(func() bool { return len(r.soFar()) == 2 })
		first.Close()
		r.connect().ship("a").Close()
		assert.Equal(r.t, []string{"a", acked, lost, "a", acked}, r.history())
	})
}

func TestASenderThatTimesOutLosesItsAnswerBeforeTheRepeat(t *testing.T) {
	eachAcknowledgingSink(t, func(r *testSink) {
		first, second := r.connect(), r.connect()
		gaveUp := make(chan struct{})
		r.beforeEach(func() bool { <-gaveUp; return true })
		first.send("a").Close()
		second.send("a")
		close(gaveUp)
		second.expect(r.ack(1)).Close()
		assert.Equal(r.t, []string{"a", lost, "a", acked}, r.history())
	})
}

func TestASenderThatOnlyStopsWritingIsAnswered(t *testing.T) {
	eachAcknowledgingSink(t, func(r *testSink) {
		assert.Equal(r.t, r.welcome+r.ack(1), r.exchange(r.hello+r.encode("a")))
		assert.Equal(r.t, []string{"a", acked}, r.history())
	})
}

func TestAMessageCutShortIsNoRecordAndNoComplaint(t *testing.T) {
	eachAcknowledgingSink(t, func(r *testSink) {
		wire := r.hello + r.encode("whole")
		for n := range len(wire) {
			r.exchange(wire[:n])
		}
		assert.Empty(r.t, r.history())
	})
}

func TestAMessageMayArriveAByteAtATime(t *testing.T) {
	eachAcknowledgingSink(t, func(r *testSink) {
		c := r.dial()
		for _, b := range []byte(r.hello + r.encode("slow")) {
			c.write(string([]byte{b}))
			time.Sleep(100 * time.Microsecond)
		}
		c.expect(r.welcome + r.ack(1)).Close()
		assert.Equal(r.t, []string{"slow", acked}, r.history())
	})
}

func TestADeadSendersWindowIsTakenWithOneLostAnswer(t *testing.T) {
	for _, name := range []string{"forward", "beats"} {
		r := open(t, name, Options{})
		died := make(chan struct{})
		r.beforeEach(func() bool { <-died; return true })
		r.connect().send("a").send("b").send("c").Close()
		close(died)
		assert.Equal(t, []string{"a", lost, "b", "c"}, r.history(), name)
	}
}

func TestAfterACutEarlierAnswersCountAsLostUnlessTheyAreRead(t *testing.T) {
	t.Parallel()
	for _, reads := range []bool{true, false} {
		r := open(t, "relp", Options{})
		c := r.connect().send("a")
		r.await(func() bool { return len(r.soFar()) == 2 })
		dropped := r.cut(BeforeDelivery)
		c.send("b")
		r.await(dropped)
		if reads {
			assert.Equal(t, r.ack(1), c.rest())
			assert.Equal(t, []string{"a", acked}, r.history())
		} else {
			r.await(func() bool { return len(r.soFar()) == 3 })
			assert.Equal(t, []string{"a", acked, lost}, r.history())
		}
	}
}

func TestAFullHistoryTakesAndAcknowledgesNoMore(t *testing.T) {
	eachAcknowledgingSink(t, func(r *testSink) {
		c, calls := r.connect(), 0
		r.beforeEach(func() bool { calls++; return false })
		assert.Empty(r.t, c.send("a", "b").rest())
		assert.Empty(r.t, r.exchange(r.hello+r.encode("c")))
		assert.Empty(r.t, r.history())
		assert.Equal(r.t, 1, calls)
	})
}

func TestFlushFindsConnectionsNotYetAcceptedAndKeepsTheirOrder(t *testing.T) {
	r := open(t, "tcp-lines", Options{})
	sent := make(chan struct{})
	r.beforeEach(func() bool { <-sent; return true })
	var want []string
	for i := range 60 {
		want = append(want, strconv.Itoa(i))
		r.dial().write(want[i] + "\ncut off").Close()
	}
	close(sent)
	assert.Equal(t, want, r.history())
}

func TestFlushReturnsWhileAStoppedSenderStaysConnected(t *testing.T) {
	r := open(t, "tcp-lines", Options{})
	r.beforeEach(func() bool { time.Sleep(150 * time.Millisecond); return true })
	c := r.dial().write("a\nb\nhalf")
	assert.Equal(t, []string{"a", "b"}, r.history())
	c.write(" and half\n")
	assert.Equal(t, []string{"half and half"}, r.history())
}
