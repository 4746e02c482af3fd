// Package driver lets shipwreck test a write-ahead log that is written in Go, as a program on
// a simulated disk. Implement [Log], or [Entries] for a library whose caller numbers the
// entries, and call [Main]. The package imports only the standard library.
//
// Behind that is a line protocol, which a driver in any language can speak. The driver reads
// requests on standard input and answers on standard output:
//
//	< shipwreck-log 1
//	> 1 open
//	< 1 ok
//	> 2 append x6869 x
//	< 2 ok 7
//	> 3 read 0
//	< 3 record 7 x6869
//	< 3 record 8 x
//	< 3 ok
//	> 4 trim 8
//	< 4 error the disk is full
//	> 5 close
//	< 5 ok
//
// A record is an x and its bytes in hexadecimal, so that an empty one is a word too.
// Several requests may be in flight, and their answers may come in any order.
// scenarios/driver/README.md is the manual.
//
// [Main], [Serve], [Log], [Cutter], [Indexed], [Entries] and [ErrNoRecord] are promised. The other
// names are shipwreck's side, and may change from one release to the next: a [Client] bounds how
// much a driver may write and how long it may be silent, and reports a mistake in the
// protocol apart from an error of the log.
package driver

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
)

// A driver's first line is the name of the protocol and its version, and then any options.
const (
	protocol = "shipwreck-log"
	version  = "1"
	greeting = protocol + " " + version
	// reopens is the option of a driver that takes another open after close.
	reopens = "reopens"
	// cuts follows the ok of an open, if the log takes the request cut.
	cuts = "cuts"
)

// OptionsVariable names the environment variable that lists the words which may follow the
// greeting or the answer to open, and Options is its value. A caller that does not set it may know of none.
const (
	OptionsVariable = "SHIPWRECK_LOG_OPTIONS"
	Options         = reopens + " " + cuts
)

func appendRecord(line, record []byte) []byte { return hex.AppendEncode(append(line, " x"...), record) }

func parseRecord(word []byte) ([]byte, error) {
	digits, marked := bytes.CutPrefix(word, []byte("x"))
	record, err := hex.AppendDecode([]byte{}, digits)
	if !marked || err != nil {
		return nil, fmt.Errorf("%.40q is not a record, which is an x and then pairs of hexadecimal digits", word)
	}
	return record, nil
}

func parseNumber(what string, word []byte) (uint64, error) {
	n, err := strconv.ParseUint(string(word), 10, 63)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not %s, which is a decimal number below 2^63", word, what)
	}
	return n, nil
}

var errLongLine = errors.New("a line is too long")

// readLine returns a line without its end. It drops an unfinished last line, which
// is what a kill leaves. longest is asked as the line grows.
func readLine(r *bufio.Reader, longest func() int) ([]byte, error) {
	var line []byte
	for {
		part, err := r.ReadSlice('\n')
		switch line = append(line, part...); {
		case len(line) > longest():
			return nil, errLongLine
		case err == nil:
			return bytes.TrimRight(line, "\r\n"), nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return nil, err
		}
	}
}
