package lines

import "github.com/shipwreck/shipwreck/reference/feed"

// deliver takes a decoded line, or with continues set a later piece of one.
func (r *Reader) deliver(stream int, body []byte, offset int64, continues bool) {
	switch {
	case continues && len(body) == 0:
		// All that was left of the line was ignored.
	case r.format.Multiline == nil:
		r.records = append(r.records, feed.Record{Body: body, Offset: offset})
	default:
		r.extendGroup(&r.cursor.held.groups[stream], body, offset, continues)
	}
}

func (r *Reader) extendGroup(group *partial, line []byte, offset int64, continues bool) {
	if group.open && !continues && r.format.Multiline.Match(line) {
		r.closeGroup(group)
	}
	if !group.open {
		group.open, group.offset = true, offset
	} else if !continues {
		group.text = append(group.text, '\n')
	}
	group.text = append(group.text, line...)
	r.trimGroup(group, offset)
}

// trimGroup sends on as much of a group as keeps it within the limit. What is
// left is said to start at offset, that of the line in which the cut fell.
func (r *Reader) trimGroup(group *partial, offset int64) {
	for len(group.text) > r.format.MaxLine {
		n := cutUTF8(group.text, r.format.MaxLine)
		r.records = append(r.records, feed.Record{Body: r.retain(group.text[:n]), Offset: group.offset})
		group.text, group.offset = group.text[n:], offset
	}
}

func (r *Reader) closeGroup(group *partial) {
	if !group.open {
		return
	}
	// The limit may be lower than when the group was stored.
	r.trimGroup(group, group.offset)
	r.records = append(r.records, feed.Record{Body: r.retain(group.text), Offset: group.offset})
	*group = partial{text: group.text[:0]}
}

func (r *Reader) closeGroups() {
	for i := range streams {
		r.closeGroup(&r.cursor.held.groups[i])
	}
}

// extendMessage adds a fragment to a stream's message, and sends on what is
// whole or over the limit. After an error the message is as it was.
func (r *Reader) extendMessage(stream int, fragment []byte, end ending, offset int64) error {
	message := &r.cursor.held.messages[stream]
	joined, start := fragment, offset
	if message.open {
		joined, start = message.text, message.offset
		joined = append(joined, fragment...)
	}
	text := r.content(joined, end)
	r.pieces = r.pieces[:0]
	used := 0
	for {
		p, err := r.cut(text[used:], end != open, start)
		if err != nil {
			return err
		}
		if p.used == 0 && end == open {
			break
		}
		if message.open {
			p.body = r.retain(p.body)
		}
		r.pieces = append(r.pieces, p.body)
		if used += p.used; used == len(text) {
			break
		}
	}
	for _, body := range r.pieces {
		r.deliver(stream, body, start, message.split)
		message.split, start = true, offset
	}
	switch {
	case end != open:
		*message = partial{text: message.text[:0]}
	case message.open:
		message.offset, message.text = start, joined[used:]
	default:
		message.open, message.offset, message.text = true, start, append(message.text[:0], joined[used:]...)
	}
	return nil
}

// closeMessages sends on the messages whose last fragment will never come.
func (r *Reader) closeMessages() error {
	for i := range streams {
		if message := &r.cursor.held.messages[i]; message.open {
			if err := r.extendMessage(i, nil, unterminated, message.offset); err != nil {
				return err
			}
		}
	}
	return nil
}
