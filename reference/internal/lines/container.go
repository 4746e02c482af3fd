package lines

import (
	"bytes"

	"github.com/go-json-experiment/json"
)

// A container runtime wraps what a container writes in lines of its own. It cuts a long
// message into fragments, between which the other stream may write:
//
//	2026-01-31T10:00:00.5+01:00 stdout P the start of a mess
//	2026-01-31T10:00:00.6+01:00 stdout F age
//
// That is the CRI form. Docker's has no flag, and a message ends with the fragment that
// ends in LF:
//
//	{"log":"the start of a mess","stream":"stdout","time":"2026-01-31T09:00:00.5Z"}
//	{"log":"age\n","stream":"stdout","time":"2026-01-31T09:00:00.5Z"}

// A prefix is what a runtime's line says about the fragment that it carries.
type prefix struct {
	stream  int
	partial bool
}

// maxPrefix is ample for a timestamp, a stream and flags.
const maxPrefix = 128

// parsePrefix parts a line of the form "TIME STREAM FLAGS MESSAGE". Any other
// line is returned whole.
func parsePrefix(line []byte) (p prefix, fragment []byte) {
	start := line[:min(len(line), maxPrefix)]
	stamp, rest, _ := bytes.Cut(start, []byte(" "))
	name, rest, _ := bytes.Cut(rest, []byte(" "))
	flags, rest, spaced := bytes.Cut(rest, []byte(" "))
	if len(stamp) == 0 || stamp[0] < '0' || stamp[0] > '9' || !spaced && len(line) >= maxPrefix {
		return prefix{}, line
	}
	flag, _, _ := bytes.Cut(flags, []byte(":"))
	p = prefix{stream: streamNamed(string(name)), partial: string(flag) == "P"}
	if p.stream == plain || !p.partial && string(flag) != "F" {
		return prefix{}, line
	}
	return p, line[len(start)-len(rest):]
}

// maxEntry bounds a line of Docker's, which has to be held whole because it names its
// stream last. Docker's fragments of 16 KiB fit under any limit, whatever is escaped.
func (r *Reader) maxEntry() int { return chunkSize + r.sourceLimit() }

// parseEntry reads a line of Docker's. It is strict, since a line that it refuses goes on
// as it stands, while one that it repaired would have lost bytes.
func parseEntry(line []byte) (p prefix, fragment []byte, ok bool) {
	var entry struct {
		Log    *string `json:"log"`
		Stream string  `json:"stream"`
	}
	if json.Unmarshal(line, &entry) != nil || entry.Log == nil {
		return prefix{}, nil, false
	}
	fragment, last := bytes.CutSuffix([]byte(*entry.Log), []byte("\n"))
	p = prefix{stream: streamNamed(entry.Stream), partial: !last}
	return p, fragment, p.stream != plain
}

func streamNamed(name string) int {
	switch name {
	case "stdout":
		return stdout
	case "stderr":
		return stderr
	default:
		return plain
	}
}

// unwrap returns the fragment that a line carries, and what follows that in its message.
// A line that is not a runtime's is returned whole.
func (r *Reader) unwrap(line []byte, end ending) (p prefix, fragment []byte, next ending) {
	fragment = line
	if r.format.Docker && len(line) < r.maxEntry() {
		if found, text, ok := parseEntry(line); ok {
			p, fragment, end = found, text, terminated
		}
	}
	if r.format.CRI && p.stream == plain {
		p, fragment = parsePrefix(line)
	}
	if p.partial {
		end = open
	}
	return p, fragment, end
}

// takeWrapped consumes a line of a container's log, or as much of a long one as has been read.
func (r *Reader) takeWrapped(line []byte, end ending, offset int64) (used int, err error) {
	if end == open && (len(line) < chunkSize || r.format.Docker && !r.cursor.midLine && len(line) < r.maxEntry()) {
		return 0, nil
	}
	h := r.cursor.held
	p, fragment := h.line, line
	if !r.cursor.midLine {
		p, fragment, end = r.unwrap(line, end)
	} else if p.partial {
		end = open
	}
	if err := r.extendMessage(p.stream, fragment, end, offset); err != nil {
		return 0, err
	}
	h.line, r.cursor.midLine = p, true
	return len(line), nil
}
