package refcmd

import (
	"bytes"
	"os"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/spooldir"
	"github.com/shipwreck/shipwreck/reference/taildir"
)

// sourceCounts has the counters of each source, those of the spool directories by their names.
type sourceCounts struct {
	tail   taildir.Stats
	spools map[string]spooldir.Stats
}

// heldNotices holds back what the sources log and count during a salvage, until that says which
// of it is news. Sources that are taken back in time warn of files that they have long finished.
type heldNotices struct {
	log      bytes.Buffer
	reported sourceCounts
}

// take is shipper.Options.TakeNotices. A salvage has new sources and reads on before it
// takes them back, so their counters as of the last batch that it keeps hold nothing else.
func (h *heldNotices) take(source feed.Source) (report func()) {
	lines := h.log.String()
	h.log.Reset()
	count := func() {}
	switch source := source.(type) {
	case *taildir.Source:
		stats := source.Stats()
		count = func() { h.reported.tail = stats }
	case *spooldir.Source:
		if h.reported.spools == nil {
			h.reported.spools = map[string]spooldir.Stats{}
		}
		stats := source.Stats()
		count = func() { h.reported.spools[source.Name()] = stats }
	}
	return func() {
		if count(); lines != "" {
			// As for any other line of the log, there is nowhere to report a failure.
			_, _ = os.Stderr.WriteString(lines)
		}
	}
}
