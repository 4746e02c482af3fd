package program

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/shipwreck/shipwreck/internal/usertext"
)

// A reproducer writes down what the workload does, as a POSIX shell script. Every name
// and every byte goes inside single quotes, and a comment is one printable line, so
// nothing from a scenario or a corpus can become a command.
type reproducer struct {
	logs string
	body bytes.Buffer
	// syncs says that it matters what is synced, since the power may be cut.
	syncs bool
	// waited is the time since the last line; awaited says that it was for the shipper.
	waited  time.Duration
	awaited bool
	// lastRead is the file that was last opened for reading, which may be copied next.
	lastRead string
	// links are the symbolic links that have not got their final name yet.
	links map[string]bool
	// held are the files that are open for writing.
	held []*heldFile
}

// maxScriptBytes bounds the script.
const maxScriptBytes = 16 << 20

func (j *reproducer) full() bool { return j.body.Len() > maxScriptBytes }

func (j *reproducer) wait(d time.Duration, forShipper bool) {
	j.waited, j.awaited = j.waited+d, j.awaited || forShipper
}

func (j *reproducer) line(format string, args ...any) {
	if j.full() {
		return
	}
	if j.waited > 0 {
		fmt.Fprintf(&j.body, "pause %.2f\n", math.Ceil(j.waited.Seconds()*100)/100)
		j.waited = 0
	}
	fmt.Fprintf(&j.body, format+"\n", args...)
}

// endWait leaves time to spare, since whoever runs the script cannot see the sink.
func (j *reproducer) endWait() {
	if j.awaited {
		j.waited, j.awaited = max(j.waited, time.Second).Round(time.Second)+time.Second, false
	}
}

func (j *reproducer) comment(text string) {
	const longest = 200
	j.holdOpenFiles()
	j.endWait()
	j.line("\n# %.*s", longest, usertext.Printable(text))
}

// ask has the reader do what a script cannot.
func (j *reproducer) ask(what string) {
	j.endWait()
	j.line("now %s", shellQuote(what))
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// name is a path in the log directory as a word that no command takes for an option.
func (j *reproducer) name(path string) string {
	return shellQuote("." + strings.TrimPrefix(path, j.logs))
}

// printfFormat is a format that prints exactly these bytes.
func printfFormat(data []byte) string {
	out := []byte{'\''}
	for i := 0; i < len(data); {
		r, size := utf8.DecodeRune(data[i:])
		switch {
		case r == '\n' && i == len(data)-1:
			out = append(out, `\n`...)
		case r == '%' || r == '\\':
			out = append(out, byte(r), byte(r))
		case r == '\n' || unicode.IsPrint(r) && r != '\'' && r != utf8.RuneError && (i > 0 || r != '-'):
			out = append(out, data[i:i+size]...)
		default:
			for _, b := range data[i : i+size] {
				out = fmt.Appendf(out, `\%03o`, b)
			}
		}
		i += size
	}
	return string(out) + "'"
}

// write appends data, or with an offset of 0 or more puts it there.
func (j *reproducer) write(f *heldFile, data []byte, offset int64) {
	// Where printf is not built in, an argument may have 128 KiB, and an escape takes four bytes.
	const most = 30 << 10
	for len(data) > 0 && !j.full() {
		n := min(len(data), most)
		if end := bytes.LastIndexByte(data[:n], '\n'); n < len(data) && end >= 0 {
			n = end + 1
		}
		if offset < 0 {
			j.line("printf %s %s", printfFormat(data[:n]), j.target(f))
		} else {
			j.line("printf %s | dd of=%s bs=1 seek=%d conv=notrunc 2>/dev/null", printfFormat(data[:n]), j.word(f), offset)
			offset += int64(n)
		}
		data = data[n:]
	}
}

const scriptHead = `#!/bin/sh
# shipwreck reproduction, format 1
# %s
#
# Usage: sh reproduce.sh NEW-DIRECTORY
# Set the shipper to follow NEW-DIRECTORY/%s from the start of each file.
# On a terminal, each "now" waits for you. PAUSES=no leaves out every wait.
set -eu
mkdir -- "${1:?give the name of a new directory}"
CDPATH='' cd -- "$1"
pause() { [ "${PAUSES-}" = no ] || sleep "$1" 2>/dev/null || sleep "$((${1%%.*} + 1))"; }
now() {
	printf 'Now %%s.\n' "$1"
	if [ -t 0 ] && [ "${PAUSES-}" != no ]; then printf 'Then press Enter. ' && read -r _; fi
}
`

func (j *reproducer) script(summary, glob string) []byte {
	head := fmt.Appendf(nil, scriptHead, usertext.Printable(summary), usertext.Printable(glob))
	if j.full() {
		fmt.Fprintf(&j.body, "echo 'The rest is left out: it comes to more than %d MiB.' >&2\nexit 1\n", maxScriptBytes>>20)
	}
	return append(head, j.body.Bytes()...)
}
