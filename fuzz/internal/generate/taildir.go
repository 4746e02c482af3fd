package generate

import (
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// Taildir has files that grow, rotate and vanish under a shipper that follows them.
var Taildir = Kind{
	Plain: Scenario{Steps: []string{"write app.log 3", "start"}},
	open: func(g *generator) {
		if g.oneIn(4) {
			g.Settings = append(g.Settings, "watch *.log*")
		} else {
			g.set(spec.FeatureRecursive, 12, "watch **/*.log")
		}
		// A subject that skips to the end has not seen the fragments before it.
		if g.pickText(); !g.cri {
			g.set(spec.FeatureSkipToEnd, 20, "skip-to-end")
		}
		g.set(spec.FeatureBuffer, 12, "buffer 1024 1048576")
		g.pickClock()
		g.write("app.log")
		if !g.oneIn(4) {
			g.catchUp()
		}
	},
	moves: slices.Concat([]move{
		{20, func(g *generator) { g.write(g.liveName()) }},
		{3, func(g *generator) { g.write(g.anyFile()) }},
		{4, (*generator).writeInPieces},
		{3, (*generator).leaveUnended},
		{6, (*generator).rotate},
		{4, (*generator).copyTruncate},
		{4, func(g *generator) { g.unseen((*generator).regrow) }},
		{4, func(g *generator) { g.unseen((*generator).reuseInode) }},
		{3, func(g *generator) { g.unseen((*generator).rotate) }},
		{2, func(g *generator) { g.rename(g.anyFile(), g.anyName()) }},
		{2, func(g *generator) { g.duplicate(oneOf(g, "copy", "copy", "link"), g.anyFile(), g.anyName()) }},
		{2, func(g *generator) { g.step("truncate %s", g.anyFile()) }},
		{3, func(g *generator) { g.remove(g.anyFile()) }},
		{2, (*generator).compress},
		{3, func(g *generator) { g.step("sync %s", g.anyFile()) }},
		{4, (*generator).await},
		{2, (*generator).race},
		{2, (*generator).failSource},
		{1, func(g *generator) { g.step("%s %s 1h", oneOf(g, "backdate", "postdate"), oneOf(g, ".", g.liveName())) }},
		{3, (*generator).holdAcross},
		{1, (*generator).changeDirectory},
		{1, (*generator).deny},
		{1, (*generator).damageState},
		{1, (*generator).leaveNULs},
		{1, func(g *generator) { g.step("symlink %s current.log", g.anyFile()) }},
		{1, (*generator).hole},
		{1, (*generator).flood},
		{1, (*generator).writeOddly},
	}, shipperMoves),
}

func (g *generator) liveName() string {
	return oneOf(g, "app.log", "app.log", "app.log", "app.log", "b.log", "b.log", "c.log", "old/c.log")
}

func (g *generator) anyName() string { return g.liveName() + oneOf(g, "", "", ".1", ".1", ".2") }

func (g *generator) anyFile() string {
	if len(g.files) == 0 {
		return "app.log"
	}
	return oneOf(g, g.files...)
}

func (g *generator) exists(name string) bool { return slices.Contains(g.files, name) }

func (g *generator) enter(name string) {
	if !g.exists(name) {
		g.files = append(g.files, name)
	}
}

func (g *generator) forget(name string) {
	g.files = slices.DeleteFunc(g.files, func(file string) bool { return file == name })
}

func (g *generator) write(name string) {
	if g.fragments && g.oneIn(3) {
		g.writeFragments(name)
		return
	}
	if g.fragments && g.oneIn(6) {
		g.writeMessage(name)
		return
	}
	words, records := g.content()
	var options string
	if !g.exists(name) && g.encoding == "" && g.plain() {
		options = g.sometimes(20, "bom")
	}
	g.enter(name)
	g.lines[name] += records
	g.step("write %s %s%s", name, words, options)
}

// meanwhile is what may happen in the middle of a write.
func (g *generator) meanwhile() {
	g.catchUp()
	oneOf(g, func(*generator) {}, (*generator).restart, func(g *generator) { g.step("wait 20s") })(g)
}

func (g *generator) writeInPieces() {
	if g.multiline {
		return // A record whose writer pauses is ended by a timer, rightly.
	}
	name := g.liveName()
	g.enter(name)
	g.step("write %s %d%s %s", name, oneOf(g, 1, 2), g.sometimes(2, oneOf(g, "emoji", "crlf")),
		oneOf(g, "first=-1", "first=-2", "first=-3", "first=-6", "first=1", "first=9", "reserve"))
	g.meanwhile()
	g.step("finish %s", name)
}

// leaveUnended writes a last line with no line feed, and then mostly ends its file.
func (g *generator) leaveUnended() {
	if g.multiline {
		return // A record whose writer pauses is ended by a timer, rightly.
	}
	name := oneOf(g, "app.log", "app.log", "b.log")
	g.enter(name)
	g.step("write %s %s", name, g.unended())
	if g.oneIn(2) {
		g.catchUp()
	}
	if !g.oneIn(6) {
		g.endGeneration(name)
	}
	if g.oneIn(2) {
		g.step("wait %s", oneOf(g, "1500ms", "5s", "40s"))
	}
}

// endGeneration removes or rotates a log, and writes nothing in its place.
func (g *generator) endGeneration(name string) {
	if g.oneIn(4) {
		g.remove(name)
		return
	}
	if g.rename(name+".1", name+".2"); g.oneIn(3) {
		g.duplicate("copy", name, name+".1")
		g.step("truncate %s", name)
	} else {
		g.rename(name, name+".1")
	}
}

// hole is a writer without O_APPEND that goes on after a truncation.
func (g *generator) hole() {
	if name := g.anyFile(); g.plain() {
		g.step("truncate %s", name)
		g.step("write %s 2 hole=%d", name, oneOf(g, 60, 600, 5000))
	}
}

// writeOddly uses a name that patterns and shells mistake, or more lines than a
// batch or a queue usually holds.
func (g *generator) writeOddly() {
	if g.oneIn(4) {
		g.enter("b.log")
		g.step("write b.log %d", oneOf(g, 300, 1100))
		return
	}
	g.step("write %q 2", oneOf(g, "my app.log", "日志👃.log", "a[1]{x}.log", "-n.log", `it's "$x".log`))
}

// flood keeps one file busier than a shipper can be, while another waits its turn.
func (g *generator) flood() {
	g.catchUp()
	g.step("flood hot.log 5")
	name := g.liveName()
	g.write(name)
	if !g.sinkDown && !g.faulty && g.lines[name] > 0 {
		g.step("await %s#%d", name, g.lines[name])
	}
	g.step("flood hot.log 0")
}

func (g *generator) rename(from, to string) {
	if g.exists(from) && from != to && !g.fragments {
		g.forget(from)
		g.enter(to)
		g.step("rename %s %s", from, to)
	}
}

func (g *generator) remove(name string) {
	if g.exists(name) {
		g.forget(name)
		g.step("remove %s", name)
	}
}

func (g *generator) duplicate(how, from, to string) {
	if g.exists(from) && !g.exists(to) && !g.fragments {
		g.enter(to)
		g.step("%s %s %s", how, from, to)
	}
}

// rotating picks a live file, perhaps adds to it, and frees its first rotated name.
func (g *generator) rotating() string {
	name := oneOf(g, "app.log", "app.log", "app.log", "b.log")
	if !g.exists(name) || g.oneIn(2) {
		g.write(name)
	}
	g.rename(name+".1", name+".2")
	return name
}

func (g *generator) rotate() {
	name := g.rotating()
	g.rename(name, name+".1")
	if g.oneIn(3) && g.exists(name+".1") {
		if g.oneIn(2) {
			g.step("wait")
		}
		g.write(name + ".1")
	}
	g.write(name)
}

func (g *generator) copyTruncate() {
	name := g.rotating()
	g.duplicate("copy", name, name+".1")
	g.step("truncate %s", name)
	g.write(name)
}

func (g *generator) regrow() {
	name := g.anyFile()
	g.step("truncate %s", name)
	g.refill(name, "")
}

func (g *generator) reuseInode() {
	name := g.anyFile()
	g.remove(name)
	if other := g.liveName(); g.oneIn(3) && !g.exists(other) {
		name = other
	}
	g.refill(name, " reuse")
}

// refill makes a new generation that may begin as the last one did, and is likely
// to be longer.
func (g *generator) refill(name, options string) {
	if g.enter(name); g.oneIn(3) {
		i := slices.IndexFunc(g.Steps, func(step string) bool {
			return strings.HasPrefix(step, "write "+name+" ") && (strings.Contains(step, " shared") || strings.Contains(step, " prefix="))
		})
		if i >= 0 {
			g.step("%s%s", strings.ReplaceAll(strings.ReplaceAll(g.Steps[i], " reuse", ""), " bom", ""), options)
			options = ""
		}
	}
	g.step("write %s %d%s", name, oneOf(g, 1, 3, 6, 14), options)
}

func (g *generator) compress() {
	if name := oneOf(g, "app.log.1", "app.log.2", "b.log.1"); g.exists(name) && slices.Contains(g.features, spec.FeatureGzip) {
		if g.oneIn(3) {
			g.compressSlowly(name)
			return
		}
		g.step("gzip %s %[1]s.gz", name)
		g.remove(name)
	}
}

func (g *generator) await() {
	if name := g.liveName(); g.lines[name] > 0 && g.up && !g.paused && !g.sinkDown && !g.faulty {
		g.step("await %s#%d", name, 1+g.rng.IntN(g.lines[name]))
	}
}

// race rotates between two of the shipper's calls.
func (g *generator) race() {
	if !g.up || g.paused || g.cri {
		return
	}
	at := len(g.Steps)
	g.step("race")
	oneOf(g, (*generator).rotate, (*generator).copyTruncate, (*generator).regrow)(g)
	racers := slices.DeleteFunc(slices.Clone(g.Steps[at+1:]), func(step string) bool { return step == "wait" })
	g.Steps = g.Steps[:at]
	g.step("race %d %d", g.rng.IntN(16), len(racers))
	g.Steps = append(g.Steps, racers...)
}

func (g *generator) failSource() {
	name := g.liveName()
	if g.oneIn(3) {
		g.step("fault short read %s %s", name, oneOf(g, "bytes=1", "bytes=7", "cut=25"))
		g.faulty = true
		return
	}
	g.fail(oneOf(g, "EIO read "+name, "ESTALE read "+name, "EACCES open "+name, "EMFILE open *", "EIO readdir .", "EIO stat "+name))
}
