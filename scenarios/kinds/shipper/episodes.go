package shipper

import (
	"net/http"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// An episodeList names what each step of a run does, and to which logs.
type episodeList struct {
	script *script.Script
	all    []verdict.Episode
	// logOf leads from a name to another of the same log. A rotation keeps a log's identity.
	logOf map[string]string
	// lines counts those written through each path since it was last truncated.
	lines map[string]int
	// dirs are all the directories, and written those that have had a log so far.
	dirs, written map[string]bool
	// held are the names under which a writer has a file open, and departed those through which
	// it now writes to a file that has left the glob.
	held, departed map[string]bool
	// lifeChanges are the places of the starts and of all that ends a life.
	lifeChanges []int
	events      history.History

	healed, resumed, sinkChanged, delivered func(after int) int
}

func episodes(s *script.Script, events history.History, steps []play.Played) []verdict.Episode {
	l := &episodeList{
		script: s, events: events, logOf: map[string]string{}, lines: map[string]int{},
		dirs: map[string]bool{}, written: map[string]bool{}, held: map[string]bool{}, departed: map[string]bool{},
		healed: play.Next(events, history.Healed), resumed: play.Next(events, history.Resumed, history.Started),
		sinkChanged: play.Next(events, history.SinkUp, history.SinkDown), delivered: play.Next(events, history.Delivered),
	}
	for _, kind := range []history.Kind{history.Started, history.Stopped, history.Killed, history.PowerLost} {
		l.lifeChanges = append(l.lifeChanges, events.Indexes(kind)...)
	}
	slices.Sort(l.lifeChanges)
	paths, moves := survey(s)
	for _, m := range moves {
		if from, to := l.log(m.from), l.log(m.to); from != to {
			l.logOf[to] = from
		}
	}
	for _, p := range paths {
		for dir := path.Dir(p); dir != "." && !l.dirs[dir]; dir = path.Dir(dir) {
			l.dirs[dir] = true
		}
	}
	const manyLogs = 50
	u := s.Setup
	for t, applies := range map[spec.Trigger]bool{
		spec.Spooled: u.Spool, spec.OtherCharset: u.Encoding != "", spec.Multiline: u.Multiline != "" || hasMultilineShape(s), spec.Container: isContainer(u),
		spec.SkipsToEnd: u.SkipToEnd, spec.SmallBuffer: u.Buffer > 0, spec.FewDescriptors: u.Descriptors > 0, spec.LongRecord: u.MaxLine > 0,
		spec.ManyLogs: len(paths)-len(l.logOf) > manyLogs,
	} {
		if applies {
			l.add(t, "", 0, play.ForGood)
		}
	}
	for i, step := range steps {
		l.addWrite(step)
		l.addRotation(step, s.Steps[i+1:])
		l.addTrouble(step)
	}
	return l.all
}

func (l *episodeList) log(name string) string {
	for l.logOf[name] != "" {
		name = l.logOf[name]
	}
	return name
}

// add takes the name of a log or of a directory, a pattern, or nothing for an episode of all logs.
func (l *episodeList) add(t spec.Trigger, name string, from, to int) {
	e := verdict.Episode{Trigger: t, From: from, To: to}
	if name != "" && name != "." {
		log := l.log(name)
		e.Concerns = func(p string) bool {
			return l.log(p) == log || strings.HasPrefix(p, name+"/") || doublestar.MatchUnvalidated(name, p)
		}
	}
	l.all = append(l.all, e)
}

// life reports whether the subject had ever been started before a place, and whether it was running there.
func (l *episodeList) life(at int) (everUp, up bool) {
	i, _ := slices.BinarySearch(l.lifeChanges, at)
	return i > 0, i > 0 && l.events[l.lifeChanges[i-1]].Kind == history.Started
}

// addWrite has what a log holds last for good, since a position that it has put wrong stays wrong.
func (l *episodeList) addWrite(s play.Played) {
	if !slices.Contains([]string{"write", "write-each", "backlog", "flood", "spool", "cri", "create", "preallocate"}, s.Name) {
		return
	}
	const backlog, longName = 200, 100
	_, known := l.lines[s.Path]
	everUp, _ := l.life(s.First)
	knownDir := !strings.Contains(s.Path, "/") || l.written[path.Dir(s.Path)] || hasOwnNames(l.script)
	l.written[path.Dir(s.Path)] = true
	l.lines[s.Path] += s.Count + strings.Count(s.Text, "\n")
	has := func(test func(line string) bool) bool {
		return slices.ContainsFunc(slices.Collect(strings.Lines(s.Text)), test)
	}
	plainText, plainName := l.script.Setup.Encoding == "", hasOwnNames(l.script) || s.Is("write-each")
	for t, applies := range map[spec.Trigger]bool{
		spec.HalfLine:   s.Given(firstOption) || s.Given(tornOption) || leavesMessage(s.Step) || s.Is("create") || s.Literal && plainText && !strings.HasSuffix(s.Text, "\n"),
		spec.LongRecord: messageSize(s.Step) >= script.LongRecord,
		spec.NULs: s.Given(holeOption) || s.Given(sparseOption) || s.Given(reserveOption) || s.Is("preallocate") ||
			plainText && strings.Contains(s.Text, "\x00"),
		spec.Blanks: s.Given(crlfOption) || plainText && has(func(line string) bool {
			return line == "\n" || strings.TrimSpace(line) != strings.TrimSuffix(line, "\n")
		}),
		spec.NotUTF8:     plainText && !utf8.ValidString(s.Text),
		spec.Multibyte:   s.Given(emojiOption) || s.Given(bomOption) || hasWideCharacter(s.Text),
		spec.SameStart:   s.Given(sharedOption) || s.Given(prefixOption),
		spec.EqualLines:  s.Given(sameOption),
		spec.ReusedInode: s.Given(reuseOption),
		spec.OddName:     !plainName && (len(path.Base(s.Path)) > longName || strings.ContainsFunc(s.Path, isOddInAName)),
	} {
		if applies {
			l.add(t, s.Path, s.First, play.ForGood)
		}
	}
	for t, applies := range map[spec.Trigger]bool{
		spec.NewLog:      everUp && !known && !l.departed[s.Path] && !l.script.Setup.Spool,
		spec.NewDir:      everUp && !knownDir,
		spec.WrittenLate: l.departed[s.Path],
		spec.Behind:      s.Is("backlog") || s.Is("flood") || s.Is("write") && s.Count >= backlog,
	} {
		if applies {
			l.add(t, s.Path, s.First, s.Last)
		}
	}
}

func isOddInAName(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("._-/", r)
}

var rotations = map[string]spec.Trigger{
	"rename": spec.Renamed, "copy": spec.Copied, "gzip": spec.Compressed, "truncate": spec.Truncated, "remove": spec.Removed, "rotate": spec.Rotated,
}

func (l *episodeList) addRotation(s play.Played, rest []script.Step) {
	t, name := rotations[s.Name], s.Path
	switch {
	case t == "":
		return
	case l.dirs[s.Path]:
		t, name = spec.MovedDir, ""
	case t == spec.Renamed:
		l.departed[s.Path], l.departed[s.To] = l.held[s.Path], l.held[s.To] || !watches(l.script, s.To)
	case t == spec.Removed:
		l.departed[s.Path] = l.held[s.Path]
	case t == spec.Truncated:
		if linesTo(s.Path, unobserved(rest)) >= max(1, l.lines[s.Path]) {
			t = spec.Regrown
		}
		l.lines[s.Path] = 0
	}
	l.add(t, name, s.First, s.Last)
	if everUp, up := l.life(s.First); everUp && !up {
		l.add(spec.WhileDown, name, s.First, s.Last)
	}
}

func (l *episodeList) addTrouble(s play.Played) {
	const longWait = 5 * time.Second
	switch s.Name {
	case "link", "symlink":
		l.add(spec.Linked, s.Path, s.First, play.ForGood)
		l.add(spec.Linked, s.To, s.First, play.ForGood)
	case "fifo":
		l.add(spec.SpecialFile, "", s.First, play.ForGood)
	case "open", "close":
		if l.held[s.Path], l.departed[s.Path] = s.Is("open"), false; s.Is("open") {
			l.add(spec.HeldOpen, s.Path, s.First, play.ForGood)
		}
	case "backdate", "postdate":
		l.add(spec.Retimed, s.Path, s.First, s.Last)
	case "state":
		l.add(spec.StateDamaged, "", s.First, play.ForGood)
	case "signal", "close-stderr":
		l.add(spec.Signalled, "", s.First, s.Last)
	case "pause":
		l.add(spec.Behind, "", s.First, l.resumed(s.First))
	case "race":
		l.add(spec.Behind, "", s.First, s.Last)
	case "linger", "wait":
		if s.Is("linger") || s.Duration >= longWait {
			l.add(spec.Idle, "", s.First, s.Last)
		}
	case "chmod":
		l.add(spec.Unreadable, s.Path, s.First, l.healed(s.First))
	case "fault":
		if s.Rule.Short && s.Path != script.StateFiles {
			l.add(spec.ShortReads, "", s.First, l.healed(s.First))
		} else if s.Path != script.StateFiles {
			l.add(spec.Unreadable, "", s.First, l.healed(s.First))
		}
	case "sink":
		if f := faultOf(s.Step); f.Kind.Once() {
			l.add(sinkTrigger(f), "", s.First, l.delivered(s.Last))
		} else if f.Kind != sinkfault.Up {
			l.add(sinkTrigger(f), "", s.First, l.sinkChanged(s.Last))
		}
	}
}

func sinkTrigger(f sinkfault.Fault) spec.Trigger {
	hasStatus := f.Kind == sinkfault.Status
	switch {
	case f.Kind == sinkfault.Down:
		return spec.Outage
	case f.Kind.Closes() || f.Kind == sinkfault.Drop:
		return spec.Disconnects
	case f.Kind == sinkfault.LoseAck:
		return spec.LostAck
	case f.Kind == sinkfault.Partial || hasStatus && (slices.Contains(sinkfault.HTTP.Retried, f.Status) || f.Status >= http.StatusInternalServerError):
		return spec.SinkBusy
	case f.Kind == sinkfault.Limit || f.Kind == sinkfault.Reject || hasStatus && f.Status >= http.StatusBadRequest:
		return spec.Refusal
	case f.Kind == sinkfault.Redirect || hasStatus && f.Status >= http.StatusMultipleChoices:
		return spec.Redirected
	case hasStatus:
		return spec.SinkFault
	default:
		return spec.SinkSilent
	}
}
