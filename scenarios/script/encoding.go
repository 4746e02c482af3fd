package script

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// EncodingName spells an encoding as a scenario's set-up does.
func EncodingName(name string) (string, error) {
	if name = strings.ToLower(name); Encoding(name) == nil {
		return "", fmt.Errorf("%.40q is not the IANA name of a known encoding, such as utf-16le", name)
	}
	return name, nil
}

// Encoding returns nil for a name that it does not know. Where a name leaves
// the byte order open, the workload writes little-endian behind a byte order mark.
func Encoding(name string) encoding.Encoding {
	switch name {
	case "utf-16":
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case "utf-32", "utf-32le":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case "utf-32be":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	}
	known, _ := ianaindex.IANA.Encoding(name) // An unknown name gives nil too.
	return known
}
