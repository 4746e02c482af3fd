package sink

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

const (
	header5424 = "<13>1 2003-10-11T22:14:15.003Z host app - - - "
	header3164 = "<13>Oct  1 22:14:15 host app[7]: "
)

func counted(message string) string { return fmt.Sprint(len(message), " ", message) }

// syslogFrames marks both ends of each record, so that it may begin with a BOM or end with a line feed.
func syslogFrames(bodies ...string) string {
	return joined(bodies, func(_ int, body string) string { return counted(header5424 + "\ufeff" + body + "\n") })
}

func TestSyslogTakesWhatCameBeforeAPauseOrABadFrame(t *testing.T) {
	r := open(t, "syslog", Options{})
	long := strings.Repeat("x", 3*readSize)
	c := r.dial().write(header3164 + long + "\n" + counted(header5424+"a") + "\n" + counted(header5424 + "b")[:20])
	r.await(func() bool { return len(r.soFar()) == 2 })
	c.write(counted(header5424 + "b")[20:] + "no header\n").rest()
	assert.Equal(t, []string{long, "a", "b"}, r.history())
	assert.Len(t, r.Complaints(), 1)
	assert.False(t, OnlyMalformed(r.Receiver))
}

func TestSyslogNamesTheRecordsThatAClosedConnectionDrops(t *testing.T) {
	r := open(t, "syslog", Options{})
	r.inject(sinkfault.HangUp)
	c := r.dial()
	for _, record := range []string{"a", "b"} {
		c.write(syslogFrames(record))
		r.await(func() bool { return len(r.soFar()) > 0 })
		assert.Equal(t, []string{`<sink rejected "` + record + `">`}, r.history())
	}
}
