package generate

import (
	"fmt"
	"slices"
)

// Moves on the subject and its own files, for every kind.

func (g *generator) start() {
	if !g.up {
		g.up = true
		g.step("start")
	}
}

func (g *generator) bringDown() {
	if g.up {
		g.up, g.paused = false, false
		g.step("%s", oneOf(g, "stop", "stop", "kill", "kill", "powerloss"))
	}
}

func (g *generator) restart() {
	g.bringDown()
	g.start()
}

func (g *generator) armCrash(moments ...string) {
	g.step("%s at=%s", oneOf(g, "kill", "kill", "powerloss"), oneOf(g, moments...))
}

var diskMoments = []string{"create", "write", "sync", "sync", "syncdir", "truncate", "rename", "remove"}

// failState makes calls on the subject's own files fail, once or until healed.
func (g *generator) failState() {
	fault := oneOf(g,
		"EIO sync @state pages=keep", "EIO sync @state pages=keep", "EIO sync @state pages=revert", "EIO syncdir @state",
		"ENOSPC write @state", "ENOSPC write @state bytes=7", "ENOSPC write @state bytes=100", "EIO write @state",
		"ENOSPC create @state", "EIO rename @state", "EIO remove @state", "EIO truncate @state", "EIO read @state", "EACCES open @state",
	)
	g.fail(fault)
}

func (g *generator) fail(fault string) {
	lasts := g.oneIn(3)
	if g.faulty = true; !lasts {
		fault += " once"
	}
	g.step("fault %s%s", fault, g.sometimes(4, oneOf(g, "skip=1", "skip=2", "skip=5")))
}

func (g *generator) heal() {
	if g.faulty {
		g.faulty = false
		g.step("heal")
	}
}

func (g *generator) pauseOrResume() {
	if g.up {
		g.step("%s", map[bool]string{false: "pause", true: "resume"}[g.paused])
		g.paused = !g.paused
	}
}

func (g *generator) signal() {
	if g.start(); g.oneIn(4) {
		g.up, g.paused = false, false
		g.step("stop twice")
	} else {
		g.step("signal %s", oneOf(g, "HUP", "HUP", "USR1"))
	}
}

// damageState harms a shipper's own files while it is down.
func (g *generator) damageState() {
	if slices.Contains(g.Settings, "skip-to-end") {
		return // It would skip again.
	}
	g.catchUp()
	g.bringDown()
	line := ""
	if n := g.lines["app.log"]; n > 0 {
		line = g.sometimes(2, fmt.Sprint("app.log#", 1+g.rng.IntN(n)))
	}
	g.step("state %s%s", oneOf(g, "flip", "flip", "cut", "empty", "nuls", "remove"), line)
	g.start()
}

// catchUp lets a shipper do all that it can.
func (g *generator) catchUp() {
	if g.start(); g.paused {
		g.pauseOrResume()
	}
	g.step("wait")
}

// unseen makes a change while the shipper cannot look.
func (g *generator) unseen(change func(*generator)) {
	if g.catchUp(); g.oneIn(2) {
		g.bringDown()
		change(g)
		g.start()
		return
	}
	change(g)
}

// pickClock comes before any file is made, as a filesystem's does. None in use is
// coarser than FAT's.
func (g *generator) pickClock() {
	if g.oneIn(10) {
		g.step("disk coarse %s", oneOf(g, "1s", "2s"))
	}
}

var shipperMoves = []move{
	{14, (*generator).catchUp},
	{3, func(g *generator) { g.step("wait %s", oneOf(g, "100ms", "600ms", "3s", "20s", "5m", "5m", "24h")) }},
	{5, (*generator).restart},
	{3, (*generator).bringDown},
	{2, (*generator).pauseOrResume},
	{2, (*generator).signal},
	{4, (*generator).toggleSink},
	{3, (*generator).failDelivery},
	{2, (*generator).restrictSink},
	{2, func(g *generator) { g.armCrash("deliver", "ack") }},
	{2, func(g *generator) { g.armCrash(diskMoments...) }},
	{2, (*generator).failState},
	{2, (*generator).heal},
	{1, func(g *generator) { g.step("disk evict") }},
	{1, func(g *generator) {
		g.bringDown()
		g.step("disk new-device")
		g.start()
	}},
}
