package story

import (
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// Taildir has files that grow, rotate and vanish under a shipper that follows them.
var Taildir = Genre{
	Plain: Story{Steps: []string{"write app.log 3", "start"}},
	open: func(t *teller) {
		if t.once(4) {
			t.Settings = append(t.Settings, "watch *.log*")
		} else {
			t.set(spec.FeatureRecursive, 12, "watch **/*.log")
		}
		// A subject that skips to the end has not seen the fragments before it.
		if t.pickText(); !t.cri {
			t.set(spec.FeatureSkipToEnd, 20, "skip-to-end")
		}
		t.pickClock()
		t.write("app.log")
		if !t.once(4) {
			t.catchUp()
		}
	},
	moves: slices.Concat([]move{
		{20, func(t *teller) { t.write(t.liveName()) }},
		{3, func(t *teller) { t.write(t.anyFile()) }},
		{4, (*teller).writeInPieces},
		{6, (*teller).rotate},
		{4, (*teller).copyTruncate},
		{4, func(t *teller) { t.unseen((*teller).regrow) }},
		{4, func(t *teller) { t.unseen((*teller).reuseInode) }},
		{3, func(t *teller) { t.unseen((*teller).rotate) }},
		{2, func(t *teller) { t.rename(t.anyFile(), t.anyName()) }},
		{2, func(t *teller) { t.duplicate(oneOf(t, "copy", "copy", "link"), t.anyFile(), t.anyName()) }},
		{2, func(t *teller) { t.step("truncate %s", t.anyFile()) }},
		{3, func(t *teller) { t.remove(t.anyFile()) }},
		{2, (*teller).compress},
		{3, func(t *teller) { t.step("sync %s", t.anyFile()) }},
		{4, (*teller).await},
		{2, (*teller).race},
		{2, (*teller).failSource},
		{1, func(t *teller) { t.step("backdate %s 1h", oneOf(t, ".", t.liveName())) }},
		{1, func(t *teller) { t.step("symlink %s current.log", t.anyFile()) }},
		{1, (*teller).hole},
		{1, (*teller).flood},
		{1, (*teller).writeOddly},
	}, shipperMoves),
}

func (t *teller) liveName() string {
	return oneOf(t, "app.log", "app.log", "app.log", "app.log", "b.log", "b.log", "c.log", "old/c.log")
}

func (t *teller) anyName() string { return t.liveName() + oneOf(t, "", "", ".1", ".1", ".2") }

func (t *teller) anyFile() string {
	if len(t.files) == 0 {
		return "app.log"
	}
	return oneOf(t, t.files...)
}

func (t *teller) exists(name string) bool { return slices.Contains(t.files, name) }

func (t *teller) enter(name string) {
	if !t.exists(name) {
		t.files = append(t.files, name)
	}
}

func (t *teller) forget(name string) {
	t.files = slices.DeleteFunc(t.files, func(file string) bool { return file == name })
}

func (t *teller) write(name string) {
	if t.fragments && t.once(3) {
		t.writeFragments(name)
		return
	}
	words, records := t.content()
	var options string
	if !t.exists(name) && t.encoding == "" && t.plain() {
		options = t.sometimes(20, "bom")
	}
	t.enter(name)
	t.lines[name] += records
	t.step("write %s %s%s", name, words, options)
}

func (t *teller) writeFragments(name string) {
	t.enter(name)
	stream := oneOf(t, "stdout", "stderr")
	t.step(`cri %s %s P "begun %d "`, name, stream, len(t.Steps))
	t.meanwhile()
	t.step("cri %s %s %s", name, stream, lastFragment)
}

const lastFragment = `F "and ended"`

// meanwhile is what may happen in the middle of a write.
func (t *teller) meanwhile() {
	t.catchUp()
	oneOf(t, func(*teller) {}, (*teller).restart, func(t *teller) { t.step("wait 20s") })(t)
}

func (t *teller) writeInPieces() {
	if t.multiline {
		return // A record whose writer pauses is ended by a timer, rightly.
	}
	name := t.liveName()
	t.enter(name)
	t.step("write %s %d%s %s", name, oneOf(t, 1, 2), t.sometimes(2, oneOf(t, "emoji", "crlf")),
		oneOf(t, "first=-1", "first=-2", "first=-3", "first=-6", "first=1", "first=9", "reserve"))
	t.meanwhile()
	t.step("finish %s", name)
}

// hole is a writer without O_APPEND that goes on after a truncation.
func (t *teller) hole() {
	if name := t.anyFile(); t.plain() {
		t.step("truncate %s", name)
		t.step("write %s 2 hole=%d", name, oneOf(t, 60, 600, 5000))
	}
}

// writeOddly uses a name that patterns and shells mistake, or more lines than a
// batch or a queue usually holds.
func (t *teller) writeOddly() {
	if t.once(4) {
		t.enter("b.log")
		t.step("write b.log %d", oneOf(t, 300, 1100))
		return
	}
	t.step("write %q 2", oneOf(t, "my app.log", "日志👃.log", "a[1]{x}.log", "-n.log", `it's "$x".log`))
}

// flood keeps one file busier than a shipper can be, while another waits its turn.
func (t *teller) flood() {
	t.catchUp()
	t.step("flood hot.log 5")
	name := t.liveName()
	t.write(name)
	if !t.sinkDown && !t.faulty && t.lines[name] > 0 {
		t.step("await %s#%d", name, t.lines[name])
	}
	t.step("flood hot.log 0")
}

func (t *teller) rename(from, to string) {
	if t.exists(from) && from != to && !t.fragments {
		t.forget(from)
		t.enter(to)
		t.step("rename %s %s", from, to)
	}
}

func (t *teller) remove(name string) {
	if t.exists(name) {
		t.forget(name)
		t.step("remove %s", name)
	}
}

func (t *teller) duplicate(how, from, to string) {
	if t.exists(from) && !t.exists(to) && !t.fragments {
		t.enter(to)
		t.step("%s %s %s", how, from, to)
	}
}

// rotating picks a live file, perhaps adds to it, and frees its first rotated name.
func (t *teller) rotating() string {
	name := oneOf(t, "app.log", "app.log", "app.log", "b.log")
	if !t.exists(name) || t.once(2) {
		t.write(name)
	}
	t.rename(name+".1", name+".2")
	return name
}

func (t *teller) rotate() {
	name := t.rotating()
	t.rename(name, name+".1")
	if t.once(3) && t.exists(name+".1") {
		if t.once(2) {
			t.step("wait")
		}
		t.write(name + ".1")
	}
	t.write(name)
}

func (t *teller) copyTruncate() {
	name := t.rotating()
	t.duplicate("copy", name, name+".1")
	t.step("truncate %s", name)
	t.write(name)
}

func (t *teller) regrow() {
	name := t.anyFile()
	t.step("truncate %s", name)
	t.refill(name, "")
}

func (t *teller) reuseInode() {
	name := t.anyFile()
	t.remove(name)
	if other := t.liveName(); t.once(3) && !t.exists(other) {
		name = other
	}
	t.refill(name, " reuse")
}

// refill makes a new generation that may begin as the last one did, and is likely
// to be longer.
func (t *teller) refill(name, options string) {
	if t.enter(name); t.once(3) {
		i := slices.IndexFunc(t.Steps, func(step string) bool {
			return strings.HasPrefix(step, "write "+name+" ") && (strings.Contains(step, " shared") || strings.Contains(step, " prefix="))
		})
		if i >= 0 {
			t.step("%s%s", strings.ReplaceAll(strings.ReplaceAll(t.Steps[i], " reuse", ""), " bom", ""), options)
			options = ""
		}
	}
	t.step("write %s %d%s", name, oneOf(t, 1, 3, 6, 14), options)
}

func (t *teller) compress() {
	if name := oneOf(t, "app.log.1", "app.log.2", "b.log.1"); t.exists(name) && slices.Contains(t.features, spec.FeatureGzip) {
		t.step("gzip %s %[1]s.gz", name)
		t.remove(name)
	}
}

func (t *teller) await() {
	if name := t.liveName(); t.lines[name] > 0 && t.up && !t.paused && !t.sinkDown && !t.faulty {
		t.step("await %s#%d", name, 1+t.rng.IntN(t.lines[name]))
	}
}

// race rotates between two of the shipper's calls.
func (t *teller) race() {
	if !t.up || t.paused || t.cri {
		return
	}
	at := len(t.Steps)
	t.step("race")
	oneOf(t, (*teller).rotate, (*teller).copyTruncate, (*teller).regrow)(t)
	racers := slices.DeleteFunc(slices.Clone(t.Steps[at+1:]), func(step string) bool { return step == "wait" })
	t.Steps = t.Steps[:at]
	t.step("race %d %d", t.rng.IntN(16), len(racers))
	t.Steps = append(t.Steps, racers...)
}

func (t *teller) failSource() {
	name := t.liveName()
	if t.once(3) {
		t.step("fault short read %s %s", name, oneOf(t, "bytes=1", "bytes=7", "cut=25"))
		t.faulty = true
		return
	}
	t.fail(oneOf(t, "EIO read "+name, "ESTALE read "+name, "EACCES open "+name, "EMFILE open *", "EIO readdir .", "EIO stat "+name))
}
