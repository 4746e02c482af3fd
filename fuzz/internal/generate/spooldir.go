package generate

import (
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// Spooldir has finished files that are dropped into a directory, some under a name
// that was used before.
var Spooldir = Kind{
	Plain: Scenario{Steps: []string{"spool a.log 3", "start"}},
	open: func(g *generator) {
		g.set(spec.FeatureRetire, 2, "retire "+oneOf(g, "delete", "track"))
		g.pickText()
		g.pickClock()
		g.spool()
		if !g.oneIn(4) {
			g.start()
		}
	},
	moves: slices.Concat([]move{
		{20, (*generator).spool},
		{5, (*generator).create},
		{5, (*generator).writeInPlace},
		{4, func(g *generator) { g.close(g.anyFile()) }},
		{1, func(g *generator) { g.appendTo(g.anyFile()) }},
		{5, func(g *generator) { g.awaitRetired(g.anyFile()) }},
		{4, (*generator).await},
		{2, (*generator).failSource},
		{1, func(g *generator) { g.step("%s %s 1h", oneOf(g, "backdate", "postdate"), oneOf(g, ".", g.anyFile())) }},
	}, shipperMoves),
}

func (g *generator) spoolName() string {
	return oneOf(g, "app.log", "app.log", "b.log", "c.log", "a.log")
}

func (g *generator) spool() {
	name, options := g.spoolName(), ""
	if g.exists(name) {
		g.awaitRetired(name)
		options = g.sometimes(4, "reuse")
	}
	words, records := g.content()
	switch {
	case g.decode == "fail" && g.oneIn(3):
		// It may stay for ever, so its name is not one to use again.
		g.step(`spool bad-%d.log "good\nbad \xff\n" yields="good" rejected`, len(g.Steps))
		return
	case g.oneIn(12):
		words, records = "0", 0
	case g.oneIn(12) && !g.multiline && !g.cri:
		words, records = `"first\nno line feed 👃"`, 2
	}
	g.enter(name)
	g.lines[name] += records
	g.step("spool %s %s%s", name, words, options)
}

// create begins a file under its final name. Other moves come before it is closed.
func (g *generator) create() {
	if g.multiline {
		return // A record whose writer pauses is ended by a timer, rightly.
	}
	name := g.spoolName()
	if g.exists(name) {
		g.awaitRetired(name)
	}
	g.enter(name)
	g.open = append(g.open, name)
	if g.step("create %s", name); !g.oneIn(4) {
		g.writeInPlace()
	}
}

func (g *generator) writeInPlace() {
	if len(g.open) == 0 {
		return
	}
	switch name := oneOf(g, g.open...); {
	case g.oneIn(3):
		g.step("write %s %d%s first=%d", name, oneOf(g, 1, 2), g.sometimes(2, oneOf(g, "emoji", "crlf")), oneOf(g, -1, -2, -6, 1, 9))
		g.meanwhile()
		g.step("finish %s", name)
	case g.plain() && g.oneIn(5):
		g.step(`write %s "unended %d"`, name, len(g.Steps))
	default:
		g.appendTo(name)
	}
}

func (g *generator) appendTo(name string) {
	words, records := g.content()
	g.lines[name] += records
	g.step("write %s %s", name, words)
}

func (g *generator) close(name string) {
	if i := slices.Index(g.open, name); i >= 0 {
		g.open = slices.Delete(g.open, i, i+1)
		g.step("close %s", name)
	}
}

func (g *generator) awaitRetired(name string) {
	g.close(name)
	if g.start(); g.paused {
		g.pauseOrResume()
	}
	if g.heal(); g.sinkDown {
		g.toggleSink()
	}
	g.step("await-retired %s", name)
}
