// Package lines turns the bytes of a log file into records.
//
// However reads, writes and restarts cut the bytes, the records are the same:
// all that a [Reader] knows about a file is in a [Cursor], which can be stored.
//
// A line ends at LF, and one CR before the LF is dropped. So are a byte order
// mark at the start of the file, which chooses the encoding, the NULs that lead a
// line, and holes: 512 or more NUL bytes in a row. An empty line is a record. A
// line with no LF waits, and so do NULs at the end of the file, unless the file is
// finished. A record over the limit is split between characters.
//
// Memory is bounded by a small multiple of the limit. To keep it so, a line that
// is mostly ignored bytes may be split before it reaches the limit. Encodings with
// shift states, such as ISO-2022-JP, are refused, since reading could not resume
// inside such a file.
package lines

import (
	"cmp"
	"fmt"
	"regexp"
	"time"
	"unicode/utf8"
)

// A DecodePolicy says what becomes of bytes that are not valid in the encoding.
// The zero value means Keep for UTF-8 and Replace for other encodings.
type DecodePolicy string

// The decode policies.
const (
	// Keep passes the bytes on as they are. It is only for UTF-8, and means
	// Replace in a file whose byte order mark asks for another encoding.
	Keep DecodePolicy = "keep"
	// Fail stops before the record that holds them, with a [DecodeError].
	Fail DecodePolicy = "fail"
	// Replace puts U+FFFD in their place.
	Replace DecodePolicy = "replace"
	// Ignore drops them.
	Ignore DecodePolicy = "ignore"
)

const (
	defaultMaxLine       = 1 << 20
	largestMaxLine       = 1 << 28
	defaultMultilineWait = 2 * time.Second
)

// A Format describes how a file holds its records. The zero value is UTF-8 lines.
type Format struct {
	// Encoding is an IANA name in any letter case; the default is UTF-8.
	// A file's byte order mark wins over it. Records always come out in UTF-8.
	Encoding string
	Decode   DecodePolicy
	// MaxLine is the most bytes of output in one record; the default is 1 MiB.
	MaxLine int
	// Multiline matches the first line of a record. The lines that follow it,
	// up to the next match, are joined to it with LF.
	Multiline *regexp.Regexp
	// MultilineWait is how long a file must stop growing for its last multiline
	// record to count as whole; the default is two seconds.
	MultilineWait time.Duration
	// CRI reads a container runtime's log. A record is the message alone, its
	// fragments joined for each stream before they are decoded. A line without
	// a CRI prefix is a record as it stands.
	CRI bool
	// Docker does the same for Docker's JSON logs, which are always UTF-8. With both
	// set, each line is read in the form that it has.
	Docker bool
}

// Container reports whether the files are container logs, in either form.
func (f Format) Container() bool { return f.CRI || f.Docker }

// Validate reports the first setting that cannot work.
func (f Format) Validate() error {
	_, _, err := f.resolve()
	return err
}

// resolve fills in the defaults and finds the encoding.
func (f Format) resolve() (Format, *charset, error) {
	named, err := lookupCharset(f.Encoding)
	if err != nil {
		return f, named, err
	}
	isUTF8 := named.decoder == nil
	switch f.Decode {
	case "":
		f.Decode = Replace
		if isUTF8 {
			f.Decode = Keep
		}
	case Keep:
		if !isUTF8 {
			return f, named, fmt.Errorf("decode policy %q needs UTF-8, not %s", Keep, f.Encoding)
		}
	case Fail, Replace, Ignore:
	default:
		return f, named, fmt.Errorf("unknown decode policy %q: want keep, fail, replace or ignore", f.Decode)
	}
	f.MaxLine = cmp.Or(f.MaxLine, defaultMaxLine)
	f.MultilineWait = cmp.Or(f.MultilineWait, defaultMultilineWait)
	switch {
	case f.MaxLine < utf8.UTFMax:
		err = fmt.Errorf("line limit %d is below %d bytes, the size of one character", f.MaxLine, utf8.UTFMax)
	case f.MaxLine > largestMaxLine:
		err = fmt.Errorf("line limit %d is above %d bytes", f.MaxLine, largestMaxLine)
	case f.MultilineWait < 0:
		err = fmt.Errorf("multiline wait %v is negative", f.MultilineWait)
	case f.CRI && named.unit > 1:
		err = fmt.Errorf("a CRI log cannot be in %s, since its prefixes are ASCII", f.Encoding)
	case f.Docker && !isUTF8:
		err = fmt.Errorf("a Docker log cannot be in %s, since its JSON is UTF-8", f.Encoding)
	}
	return f, named, err
}

// A DecodeError reports invalid bytes under the Fail policy.
type DecodeError struct {
	Encoding string
	// Offset is where the record that holds them starts, in source bytes.
	Offset int64
}

func (e *DecodeError) Error() string {
	return fmt.Sprintf("the record at offset %d is not valid %s", e.Offset, e.Encoding)
}
