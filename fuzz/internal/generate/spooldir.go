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
		{5, func(g *generator) { g.awaitRetired(g.anyFile()) }},
		{4, (*generator).await},
		{2, (*generator).failSource},
		{1, func(g *generator) { g.step("backdate %s 1h", oneOf(g, ".", g.anyFile())) }},
	}, shipperMoves),
}

func (g *generator) spool() {
	name, options := oneOf(g, "app.log", "app.log", "b.log", "c.log", "a.log"), ""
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

func (g *generator) awaitRetired(name string) {
	if g.start(); g.paused {
		g.pauseOrResume()
	}
	if g.heal(); g.sinkDown {
		g.toggleSink()
	}
	g.step("await-retired %s", name)
}
