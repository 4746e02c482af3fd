package generate

import (
	"path"
	"slices"
)

// Moves of the writers and tools around followed files.

// holdAcross has a writer keep its file open while that is rotated or removed, and write on.
func (g *generator) holdAcross() {
	if g.fragments {
		return
	}
	name := oneOf(g, "app.log", "app.log", "b.log")
	g.enter(name)
	option := ""
	if g.plain() {
		option = g.sometimes(4, "no-append")
	}
	g.step("open %s%s", name, option)
	if g.write(name); !g.oneIn(4) {
		g.catchUp()
	}
	g.endGeneration(name)
	if g.oneIn(2) {
		g.meanwhile()
	}
	words, _ := g.content()
	if g.step("write %s %s", name, words); !g.oneIn(4) {
		g.step("close %s", name)
	}
}

// compressSlowly leaves an archive half written for a while, as logrotate does.
func (g *generator) compressSlowly(name string) {
	g.step("gzip %s %[1]s.gz first=%d", name, oneOf(g, 1, 12, 30, -4))
	if g.meanwhile(); !g.oneIn(6) {
		g.step("finish %s.gz", name)
		g.remove(name)
	}
}

// changeDirectory takes the one subdirectory away, and perhaps brings it back.
func (g *generator) changeDirectory() {
	if !g.exists("old/c.log") {
		g.write("old/c.log")
	}
	if g.oneIn(2) {
		g.catchUp()
	}
	if g.oneIn(3) {
		g.step("remove old")
	} else if g.step("rename old moved"); g.oneIn(2) {
		g.meanwhile()
		g.step("rename moved old")
		return
	}
	g.files = slices.DeleteFunc(g.files, func(name string) bool { return path.Dir(name) == "old" })
}

// deny takes away the right to read a file or a directory, until the next heal.
func (g *generator) deny() {
	g.faulty = true
	g.step("chmod %s", oneOf(g, g.anyFile()+" 000", g.anyFile()+" 000", "old 000", "old 111"))
}

// leaveNULs has a writer skip a huge part of its file, or make it at its full size.
func (g *generator) leaveNULs() {
	switch {
	case !g.plain():
	case g.oneIn(2):
		g.step("write %s 2 sparse=%dGiB", g.anyFile(), oneOf(g, 1, 500))
	default:
		g.enter("c.log")
		g.step("preallocate c.log %d %[1]d", oneOf(g, 4096, 70_000))
		g.write("c.log")
	}
}
