package sink

import (
	"encoding/base64"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
)

// appendJSON does without encoding/json, which allocates for every record and
// silently replaces invalid UTF-8.
func appendJSON(buffer []byte, d shipper.Delivery) []byte {
	buffer = appendText(append(buffer, `{"stream":`...), d.Stream)
	buffer = strconv.AppendUint(append(buffer, `,"sequence":`...), d.Sequence, 10)
	buffer = append(buffer, `,"records":[`...)
	var opening []byte
	separator := ""
	for _, run := range d.Runs {
		opening = appendOpening(opening[:0], run)
		for _, record := range run.Records {
			buffer = append(append(buffer, separator...), opening...)
			separator = ","
			if run.OffsetHeader != "" {
				buffer = append(strconv.AppendInt(buffer, record.Offset, 10), '"')
			}
			if utf8.Valid(record.Body) {
				buffer = appendQuoted(append(buffer, `},"body":`...), record.Body)
			} else {
				buffer = append(buffer, `},"body_base64":"`...)
				buffer = append(base64.StdEncoding.AppendEncode(buffer, record.Body), '"')
			}
			buffer = append(buffer, '}')
		}
	}
	return append(buffer, "]}\n"...)
}

// appendOpening appends what all of a run's records start with, up to the value
// of the offset header if there is one.
func appendOpening(buffer []byte, run feed.Run) []byte {
	buffer = append(buffer, `{"headers":{`...)
	separator := ""
	for _, header := range run.Headers {
		buffer = appendText(append(buffer, separator...), header.Name)
		buffer = appendText(append(buffer, ':'), header.Value)
		separator = ","
	}
	if run.OffsetHeader != "" {
		buffer = append(appendText(append(buffer, separator...), run.OffsetHeader), `:"`...)
	}
	return buffer
}

func appendText(buffer []byte, text string) []byte {
	return appendQuoted(buffer, []byte(strings.ToValidUTF8(text, string(utf8.RuneError))))
}

// appendQuoted needs valid UTF-8.
func appendQuoted(buffer, text []byte) []byte {
	const hexDigits = "0123456789abcdef"
	buffer = append(buffer, '"')
	plain := 0
	for i, c := range text {
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		buffer, plain = append(buffer, text[plain:i]...), i+1
		if c >= ' ' {
			buffer = append(buffer, '\\', c)
		} else {
			buffer = append(buffer, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&0xf])
		}
	}
	return append(append(buffer, text[plain:]...), '"')
}
