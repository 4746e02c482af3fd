package lines

import "bytes"

// An ending says what follows the bytes of a line.
type ending int

const (
	// open lines may still grow.
	open ending = iota
	// terminated lines were followed by LF.
	terminated
	// unterminated lines were followed by the end of a finished file.
	unterminated
)

// content drops a last CR that is, or may turn out to be, part of a terminator.
func (r *Reader) content(line []byte, end ending) []byte {
	if end == unterminated {
		return line
	}
	return bytes.TrimSuffix(line, r.charset.cr)
}

// split consumes whole records from data, which starts at the cursor, and returns
// how many bytes they took. final is set when data ends a finished file.
func (r *Reader) split(data []byte, final bool) (consumed int, err error) {
	base := r.cursor.Offset
	defer func() { r.cursor.Offset = base + int64(consumed) }()

	// A byte order mark or a short hole is consumed only with the line that it
	// leads. Alone it would give a file a position but nothing to be known by.
	at := 0
	if base == 0 && bytes.HasPrefix(data, r.charset.bom) {
		at = len(r.charset.bom)
	}
	for len(r.records) < r.enough {
		if n := r.splitOrdinary(data[at:], base+int64(at)); n > 0 {
			at += n
			consumed = at
			continue
		}
		if !r.cursor.midLine {
			at += r.charset.leadingNULs(data[at:])
		}
		line, end := data[at:], open
		if i := r.charset.indexLF(line); i >= 0 {
			line, end = line[:i], terminated
		} else if final && len(line) == 0 {
			return at, nil
		} else if final {
			end = unterminated
		}
		if end != open && r.closeLastGroup(line, end) {
			break
		}
		used, whole, err := r.take(line, end, base+int64(at))
		if used > 0 {
			consumed = at + used
		}
		if err != nil || !whole {
			return consumed, err
		}
		r.cursor.midLine = false
		if at += len(line); end == terminated {
			at += r.charset.unit
		}
		consumed = at
	}
	return consumed, nil
}

// splitOrdinary is a short cut through lines that are records just as they are, which
// nearly all are. It stops at the first that is not, and returns how far it got.
func (r *Reader) splitOrdinary(data []byte, offset int64) (used int) {
	if r.format.Decode != Keep || r.format.CRI || r.format.Multiline != nil || r.cursor.midLine {
		return 0
	}
	for len(r.records) < r.enough {
		rest := data[used:]
		size := bytes.IndexByte(rest, '\n')
		if size < 1 || size > r.format.MaxLine || rest[0] == 0 {
			break
		}
		end := size
		if rest[end-1] == '\r' {
			end--
		}
		r.deliver(plain, rest[:end:end], offset+int64(used), false)
		used += size + 1
	}
	return used
}

// closeLastGroup ends a read before the line that closes its last multiline record.
// Held with the position, that line would go out as a record by itself if the rest
// of the file were lost in a crash.
func (r *Reader) closeLastGroup(line []byte, end ending) bool {
	if r.format.Multiline == nil || r.format.CRI || r.cursor.midLine || len(r.records)+1 < r.enough {
		return false
	}
	group := &r.cursor.held.groups[plain]
	if !group.open {
		return false
	}
	// An error is met again when the line is taken.
	first, err := r.cut(r.content(line, end), true, 0)
	if err != nil || !r.format.Multiline.Match(first.body) {
		return false
	}
	r.closeGroup(group)
	return true
}

// take consumes what it can of one line. whole is set when the line is done with.
func (r *Reader) take(line []byte, end ending, offset int64) (used int, whole bool, err error) {
	if r.format.CRI {
		used, err = r.takeCRI(line, end, offset)
		return used, err == nil && end != open, err
	}
	text := r.content(line, end)
	for len(r.records) < r.enough {
		p, err := r.cut(text[used:], end != open, offset+int64(used))
		if err != nil || p.used == 0 && end == open {
			return used, false, err
		}
		r.deliver(plain, p.body, offset+int64(used), r.cursor.midLine)
		r.cursor.midLine = true
		if used += p.used; used == len(text) {
			return used, end != open, nil
		}
	}
	return used, false, nil
}
