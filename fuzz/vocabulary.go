package fuzz

import (
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios"
)

// A vocabulary is the steps that one kind of generated scenario is made of. A step
// that is listed several times is drawn that much more often.
type vocabulary struct {
	name string
	// opening fixes the kind of scenario, and gets it past the empty start.
	opening string
	steps   []string
}

func (v vocabulary) scenario(steps []string) (*scenarios.Scenario, error) {
	return scenarios.Parse(v.name, []byte("generated\n"+v.opening+"\n"+strings.Join(steps, "\n")))
}

func times(n int, steps ...string) []string { return slices.Repeat(steps, n) }

var (
	restarts = slices.Concat(times(4, "start"), []string{"stop", "kill", "powerloss", "kill at=sync", "powerloss at=sync"})

	shipping = slices.Concat(restarts, times(5, "wait"), []string{
		"pause", "resume", "resume", "wait 300ms", "wait 5m", "sink down", "sink up", "sink up", "sink lose-ack", "kill at=ack",
	})

	rotating = slices.Concat(shipping, times(3, "write app.log 2", "rename app.log app.log.1"), []string{
		"write app.log 3 size=300", "write app.log 2 same", "write app.log 2 shared", "write app.log 5 reuse", "write app.log 0",
		"write app.log 1 emoji first=-3", "finish app.log", "finish app.log.1", "write app.log 1 hole=600", "write app.log 1 crlf",
		"write app.log.1 1", "write b.log 2", "write b.log 2 shared", "write b.log 4 reuse", "write other.txt 4 reuse",
		"rename app.log.1 app.log.2", "rename app.log.1 app.log", "rename b.log app.log", "rename app.log b.log",
		"copy app.log app.log.1", "copy app.log b.log", "link app.log b.log",
		"truncate app.log", "truncate app.log", "truncate b.log", "remove app.log", "remove app.log.1", "remove b.log",
		"sync app.log", "sync app.log.1", "sync b.log", "await app.log#2", "await app.log#4", "await b.log#2",
	})

	storing = slices.Concat(restarts, []string{
		"fault EIO sync @state once pages=keep", "fault EIO sync @state once pages=revert", "fault EIO syncdir @state once",
		"fault ENOSPC write @state once bytes=30", "heal", "heal", "disk evict", "powerloss at=syncdir", "kill at=syncdir", "kill at=remove",
	})

	appending = times(2, "append 1", "append 2 size=700", "append 4 batch=4 size=200", "clients 3 calls=6 size=200", "read", "read 2")

	vocabularies = []vocabulary{
		{"taildir", "write app.log 2\nstart", rotating},
		{"taildir-rotated-in-glob", "watch *.log*\nwrite app.log 2\nstart", rotating},
		{"spooldir", "spool a.log 2\nstart", slices.Concat(shipping, times(2,
			"spool a.log 6", "spool b.log 9 size=200", "spool b.log 2 same", "spool c.log 0", `spool c.log "上海👃\n你好"`,
			"await-retired a.log", "await-retired b.log", "await-retired c.log", "await b.log#2",
		))},
		{"wal", "start\nappend 1", slices.Concat(storing, appending, times(2, "trim 2", "trim 99"))},
		{"broker", "partitions 2\nstart\nappend 1", slices.Concat(storing, appending, times(2, "append 2 partition=1", "resend", "wait 1m"))},
		{"flow", "queues a,b\nstart\nput a 2", slices.Concat(storing, []string{"start without=b", "fault EIO rename @state once"}, times(2,
			"put a 1", "put a,b 8 batch=4 size=200", "move a b 4 batch=2", "move b a,b 2 rewrite size=600", "drop a 5 batch=5", "drop b 1",
			"abort a 2 batch=2", "clients 3 calls=6", "list", "wait 1m",
		))},
	}
)
