package generate

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// text is how a scenario's files are to be read.
type text struct {
	encoding, decode string
	maxLine          int
	// cri is set for a container's log in either form.
	multiline, cri bool
	// fragments: a container's records come in pieces, and its files stay put.
	fragments bool
}

// plain says that a record is a line's bytes.
func (x text) plain() bool { return x.encoding == "" && x.decode == "" && !x.multiline && !x.cri }

// pickText leaves most scenarios plain, since with a decoder the writer syncs every
// step and a power loss does less.
func (g *generator) pickText() {
	encoding := oneOf(g, "utf-16", "utf-16le", "utf-16be", "utf-32be", "gb18030")
	decode, maxLine := oneOf(g, "replace", "ignore", "fail"), oneOf(g, 16, 33, 64, 1024)
	switch {
	case g.set(spec.FeatureEncoding, 8, "encoding "+encoding):
		g.encoding = encoding
	case g.set(spec.FeatureDecode, 14, "decode "+decode):
		g.decode = decode
	case g.set(spec.FeatureMultiline, 16, "framing multiline"):
		g.multiline = true
		return
	case g.set(spec.FeatureCRI, 20, "framing cri"), g.set(spec.FeatureDocker, 20, "framing docker"):
		g.cri, g.fragments = true, g.oneIn(2)
		if g.multiline = g.oneIn(3) && slices.Contains(g.features, spec.FeatureContainerMultiline); g.multiline {
			g.Settings[len(g.Settings)-1] += " multiline"
		}
		return
	}
	if g.set(spec.FeatureMaxLine, 10, "max-line "+strconv.Itoa(maxLine)) {
		g.maxLine = maxLine
	}
}

// content gives what follows the path of a write or spool step, and about how many
// records that makes.
func (g *generator) content() (words string, records int) {
	if g.oneIn(10) && !g.multiline && !g.cri {
		return g.literal(), 0
	}
	records = oneOf(g, 1, 1, 2, 2, 3, 5, 9)
	words = strconv.Itoa(records)
	switch shape := g.rng.IntN(16); {
	case shape < 2:
		words += fmt.Sprint(" size=", g.size(records))
	case shape == 2:
		words += fmt.Sprint(" emoji size=", g.size(records))
	case shape == 3:
		words += " same"
	case shape == 4:
		words += " shared" + g.sometimes(2, "size=600")
	case shape == 5:
		words += fmt.Sprint(" prefix=", oneOf(g, 64, 300, 1100))
	case shape == 6 && !g.cri && !g.multiline:
		words += " crlf"
	}
	if g.multiline {
		words += g.sometimes(2, "lines=3")
	}
	return words, records
}

// unended is content that stops short of a line feed. Some of it is the same each time.
func (g *generator) unended() string {
	if g.cri || g.oneIn(3) {
		return fmt.Sprint(oneOf(g, 1, 2), g.sometimes(3, oneOf(g, "emoji", "crlf")), " first=", oneOf(g, -1, -2, -6))
	}
	return oneOf(g, `"no line feed"`, fmt.Sprintf(`"unended %d"`, len(g.Steps)), fmt.Sprintf(`"whole %d\nand unended %[1]d 👃"`, len(g.Steps)))
}

// size is usually small, and now and then past a usual size of buffer.
func (g *generator) size(records int) int {
	if records <= 2 && g.maxLine == 0 && g.oneIn(8) {
		return oneOf(g, 4100, 9000, 33_000, 70_000, 140_000) + g.rng.IntN(4)
	}
	return oneOf(g, 15, 16, 17, 32, 33, 64, 200, 300, 511, 1100)
}

// literal is text that generated lines never are.
func (g *generator) literal() string {
	switch {
	case g.decode == "replace" && g.oneIn(2):
		return `"a\xffb\n" yields="a\ufffdb"`
	case g.decode == "ignore" && g.oneIn(2):
		return `"a\xffb\ufffdc\n" yields="ab\ufffdc"`
	case g.plain() && g.oneIn(4):
		return oneOf(g, `"caf\xe9 au lait\n"`, `"a\x00b\n"`, `"one\rtwo\n"`)
	}
	return oneOf(g, `"\n"`, `"  padded \t\n"`, `"上海👃你好\n"`, `"Ċ上ਊ\n"`, `"x\n\ny\n"`)
}
