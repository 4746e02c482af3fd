package sink

import (
	"slices"
	"strings"
	"sync"
)

// complaints keeps the first few distinct protocol errors.
type complaints struct {
	lock sync.Mutex
	kept []string
	// doubtful says that one of them, kept or not, need not be the sender's mistake.
	doubtful bool
}

func (c *complaints) complain(err error) {
	const most, longest = 5, 400
	text := err.Error()
	if len(text) > longest {
		// A library's error may quote the whole of its input.
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	c.doubtful = c.doubtful || mayBeLegal(err)
	if len(c.kept) < most && !slices.Contains(c.kept, text) {
		c.kept = append(c.kept, text)
	}
}

func (c *complaints) Complaints() []string {
	c.lock.Lock()
	defer c.lock.Unlock()
	return slices.Clone(c.kept)
}
