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
	// interrupted lines go on after a hole, or after the end of what was read. They
	// are open, but consumed all the same.
	interrupted
)

// content drops a last CR that is, or may turn out to be, part of a terminator.
func (r *Reader) content(line []byte, end ending) []byte {
	if end == unterminated {
		return line
	}
	return bytes.TrimSuffix(line, r.charset.cr)
}

// split consumes whole records from data, which starts at the cursor, and returns
// how many bytes they took. last is the ending of a line that ends with data.
func (r *Reader) split(data []byte, last ending) (consumed int, err error) {
	base := r.cursor.Offset
	defer func() {
		r.cursor.Offset = base + int64(consumed)
		for n := len(r.holes); n > 0 && r.holes[n-1].Offset >= r.cursor.Offset; n-- {
			r.holes = r.holes[:n-1]
		}
	}()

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
		if n := r.charset.leadingNULs(data[at:]); n >= minHole {
			r.holes = append(r.holes, Span{base + int64(at), int64(n)})
			at += n
		} else if !r.cursor.inLine() {
			at += n
		}
		line, end := r.nextLine(data[at:], last)
		if len(line) == 0 && end == unterminated && !r.cursor.holdsLineHead() {
			return at, nil
		} else if len(line) == 0 && end == interrupted {
			break
		}
		used, whole, err := r.takeAfterLineHead(line, end, base+int64(at))
		if used > 0 {
			consumed = at + used
		}
		if end == interrupted && used == len(line) && err == nil {
			at = consumed
			continue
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

// nextLine returns data up to its first LF or hole.
func (r *Reader) nextLine(data []byte, last ending) (line []byte, end ending) {
	line, end = data, last
	if i := r.charset.indexLF(line); i >= 0 {
		line, end = line[:i], terminated
	}
	if i := r.charset.indexHole(line); i >= 0 {
		line, end = line[:i], interrupted
	}
	return line, end
}

// takeAfterLineHead is take for the lineHead and then line. used counts bytes of line.
func (r *Reader) takeAfterLineHead(line []byte, end ending, offset int64) (used int, whole bool, err error) {
	if end != interrupted && !r.cursor.holdsLineHead() {
		return r.take(line, end, linePosition{start: offset})
	}
	if r.cursor.held == nil {
		r.cursor.held = new(held)
	}
	lineHead := &r.cursor.held.lineHead
	at := linePosition{start: offset}
	if lineHead.open {
		at = linePosition{start: lineHead.offset, lineHead: len(lineHead.text), gap: offset - lineHead.offset - int64(len(lineHead.text))}
	}
	// Records point into text, so its bytes are never written over.
	text, kept := append(lineHead.text, line...), at.lineHead //nolint:gocritic // The lineHead is cut from text below.
	if end == interrupted {
		if used, _, err = r.take(text, open, at); err == nil && len(r.records) < r.enough {
			kept = len(text)
		}
	} else {
		used, whole, err = r.take(text, end, at)
	}
	*lineHead = partial{}
	if !whole && used < kept {
		*lineHead = partial{open: true, offset: at.offset(used), text: text[used:kept]}
	}
	return max(used, kept) - at.lineHead, whole, err
}

// A linePosition says where a line is in its file: its first lineHead bytes at start, and the
// rest a gap further on.
type linePosition struct {
	start, gap int64
	lineHead   int
}

func (p linePosition) offset(index int) int64 {
	if index < p.lineHead {
		return p.start + int64(index)
	}
	return p.start + p.gap + int64(index)
}

// splitOrdinary is a short cut through lines that are records just as they are, which
// nearly all are. It stops at the first that is not, and returns how far it got.
func (r *Reader) splitOrdinary(data []byte, offset int64) (used int) {
	if r.policy != Keep || r.format.Container() || r.format.Multiline != nil || r.cursor.inLine() {
		return 0
	}
	for len(r.records) < r.enough {
		rest := data[used:]
		size := bytes.IndexByte(rest, '\n')
		if size < 1 || size > r.format.MaxLine || rest[0] == 0 || size > minHole && bytes.IndexByte(rest[:size], 0) >= 0 {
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
func (r *Reader) closeLastGroup(line []byte, end ending, offset int64) bool {
	if r.format.Multiline == nil || r.cursor.midLine || len(r.records)+1 < r.enough {
		return false
	}
	p, line, end := r.unwrap(line, end)
	group := &r.cursor.held.groups[p.stream]
	// A group that was handed over ends with the first line, or the file would have no position.
	handedOver := p.stream != plain && offset <= int64(len(r.charset.bom))
	if !group.open || p.partial || r.cursor.held.messages[p.stream].open || handedOver {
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
func (r *Reader) take(line []byte, end ending, at linePosition) (used int, whole bool, err error) {
	if end != open && r.closeLastGroup(line, end, at.start) {
		return 0, false, nil
	}
	if r.format.Container() {
		used, err = r.takeWrapped(line, end, at.start)
		return used, err == nil && end != open, err
	}
	text := r.content(line, end)
	for len(r.records) < r.enough {
		p, err := r.cut(text[used:], end != open, at.offset(used))
		if err != nil || p.used == 0 && end == open {
			return used, false, err
		}
		r.deliver(plain, p.body, at.offset(used), r.cursor.midLine)
		r.cursor.midLine = true
		if used += p.used; used == len(text) {
			return used, end != open, nil
		}
	}
	return used, false, nil
}
