package generate

// A record of a container that takes two steps has these words in them.
const begun, ended = `"begun `, `and ended"`

// writeFragments writes one record in two steps, and perhaps one of the other stream between them.
func (g *generator) writeFragments(name string) {
	g.enter(name)
	streams := oneOf(g, [2]string{"stdout", "stderr"}, [2]string{"stderr", "stdout"})
	if g.multiline && g.oneIn(2) {
		g.step(`cri %s %s F %s%d" more`, name, streams[0], begun, len(g.Steps))
	} else {
		g.step(`cri %s %s P %s%d "`, name, streams[0], begun, len(g.Steps))
	}
	if g.oneIn(3) {
		g.step(`cri %s %s F "between %d"`, name, streams[1], len(g.Steps))
	}
	if !g.multiline {
		g.meanwhile() // A multiline record whose writer pauses is ended by a timer, rightly.
	}
	g.step(`cri %s %s F "  %s`, name, streams[0], ended)
}

// writeMessage writes a message that is torn, or so long that the runtime cuts it.
func (g *generator) writeMessage(name string) {
	g.enter(name)
	option := oneOf(g, "size=16384", "size=17000 emoji", "size=40000")
	if !g.multiline && g.oneIn(2) {
		option = oneOf(g, "torn=5", "torn=36", "torn=-3")
	}
	g.step(`cri %s %s F "message %d" %s`, name, oneOf(g, "stdout", "stderr"), len(g.Steps), option)
}
