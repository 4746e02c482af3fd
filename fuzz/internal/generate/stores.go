package generate

import (
	"fmt"
	"slices"
)

// storeShape is what a scenario has made of a log, a broker or queues.
type storeShape struct {
	partitions int
	retains    bool
	// stored is about how many records have been acknowledged.
	stored int
}

// WAL has appends, reads and trims.
var WAL = Kind{
	Plain: Scenario{Steps: []string{"start", "append 3"}},
	open:  (*generator).append,
	moves: slices.Concat([]move{
		{20, (*generator).append},
		{4, (*generator).read},
		{5, func(g *generator) {
			g.start()
			g.step("trim %d", g.record())
		}},
	}, storeMoves),
	extreme: func(g *generator) { g.step("append %s", g.extremeAmount()) },
}

// Broker has partitions, producers that send again, and retention.
var Broker = Kind{
	Plain: Scenario{Settings: []string{"partitions 1"}, Steps: []string{"start", "append 3"}},
	open: func(g *generator) {
		g.partitions = oneOf(g, 1, 1, 2, 3)
		g.Settings = append(g.Settings, fmt.Sprint("partitions ", g.partitions))
		if g.retains = g.oneIn(3); g.retains {
			g.Settings = append(g.Settings, "retain "+oneOf(g, "age 1h", "age 1h", "age 1h", "bytes 1000", "bytes 4000", "bytes 4294967297"))
		}
		g.append()
	},
	moves: slices.Concat([]move{
		{20, (*generator).append},
		{4, (*generator).read},
		{5, func(g *generator) {
			g.start()
			g.step("resend%s", g.partition())
		}},
		{3, func(g *generator) {
			g.start()
			g.step("append %s%s impatient", g.amount(), g.partition())
		}},
		{2, func(g *generator) { g.step("tamper %d backdate 3h", g.record()) }},
	}, storeMoves),
	extreme: func(g *generator) { g.step("append %s", g.extremeAmount()) },
}

// Flow has transactions that put, move and drop items, enough of them to swap.
var Flow = Kind{
	Plain: Scenario{Settings: []string{"queues a,b"}, Steps: []string{"start", "put a 3"}},
	open: func(g *generator) {
		g.Settings = append(g.Settings, "queues a,b")
		g.put()
	},
	moves: slices.Concat([]move{
		{14, (*generator).put},
		{8, func(g *generator) {
			g.start()
			g.step("move %s %s %s%s", g.queue(), g.queues(), g.amount(), g.sometimes(3, "rewrite"))
		}},
		{4, func(g *generator) {
			g.start()
			g.step("%s %s %d%s", oneOf(g, "drop", "drop", "abort"), g.queue(), oneOf(g, 1, 2, 5, 9), g.sometimes(2, "batch=3"))
		}},
		{2, func(g *generator) { g.step("list") }},
		{2, func(g *generator) {
			g.bringDown()
			g.up = true
			g.step("start without=%s", g.queue())
		}},
		{2, func(g *generator) { g.tamper("flip content") }},
	}, storeMoves),
	extreme: func(g *generator) { g.step("put a %s", g.extremeAmount()) },
}

var storeMoves = []move{
	{8, (*generator).restart},
	{4, func(g *generator) {
		if g.start(); !g.retains {
			g.step("clients %d calls=%d%s%s", oneOf(g, 2, 3, 5), oneOf(g, 3, 6, 12), g.sometimes(2, "size=200"), g.sometimes(2, "maintain"))
		}
	}},
	{4, func(g *generator) { g.step("wait %s", oneOf(g, "1s", "1m", "40m", "2h")) }},
	{4, func(g *generator) { g.armCrash(diskMoments...) }},
	{5, (*generator).failState},
	{3, (*generator).heal},
	{2, func(g *generator) { g.step("disk evict") }},
	{3, func(g *generator) { g.tamper(oneOf(g, "flip", "flip", "flip-before", "erase", "empty")) }},
	{2, func(g *generator) { g.tamper(oneOf(g, "nuls", "garbage")) }},
}

// amount is a count with the options that shape a batch.
func (g *generator) amount() string {
	count := oneOf(g, 1, 1, 2, 3, 4, 8, 12)
	g.stored += count
	return fmt.Sprint(count, g.sometimes(2, oneOf(g, "batch=2", "batch=4", "batch=12")),
		g.sometimes(2, oneOf(g, "size=100", "size=300", "size=300", "size=700", "size=1500")))
}

// extremeAmount is a length that 16 bits cannot hold, or a count that 8 cannot.
func (g *generator) extremeAmount() string {
	g.start()
	return oneOf(g, "1 size=70000", "300 batch=300")
}

func (g *generator) record() int { return 1 + g.rng.IntN(max(g.stored, 1)) }

func (g *generator) partition() string {
	if p := g.rng.IntN(max(g.partitions, 1)); p > 0 {
		return fmt.Sprint(" partition=", p)
	}
	return ""
}

func (g *generator) append() {
	g.start()
	g.step("append %s%s%s", g.amount(), g.partition(), g.sometimes(8, oneOf(g, "binary", "empty")))
}

func (g *generator) read() {
	g.start()
	g.step("read%s%s", g.sometimes(2, fmt.Sprint(g.record())), g.partition())
}

func (g *generator) queue() string  { return oneOf(g, "a", "a", "b") }
func (g *generator) queues() string { return oneOf(g, "a", "a", "b", "b", "a,b") }

func (g *generator) put() {
	g.start()
	g.step("put %s %s", g.queues(), g.amount())
}

func (g *generator) tamper(change string) {
	g.bringDown()
	g.step("tamper %d %s", g.record(), change)
	g.start()
}
