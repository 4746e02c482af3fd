package jafka

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// A frame is a big-endian int32 length, and then that many bytes: the magic byte,
// an attribute byte, a CRC-32 of the payload alone, and the payload.
const (
	lengthBytes = 4
	headerBytes = 6
	magic       = 1
	// codecMask selects the attribute's bits that name a compression.
	codecMask = 3
)

// The ways in which a frame can be bad that recovery takes for the end of the log.
var (
	errIncomplete = errors.New("incomplete message")
	errLength     = errors.New("invalid message size")
	errChecksum   = errors.New("invalid message checksum")
)

// errMagic is the one that it does not.
var errMagic = errors.New("invalid magic value")

type message struct {
	attributes byte
	payload    []byte
}

func appendFrame(frames, payload []byte) []byte {
	frames = binary.BigEndian.AppendUint32(frames, uint32(headerBytes+len(payload)))
	frames = binary.BigEndian.AppendUint32(append(frames, magic, 0), crc32.ChecksumIEEE(payload))
	return append(frames, payload...)
}

// cutFrame checks the first frame of data, and returns what follows it.
func cutFrame(data []byte) (m message, rest []byte, err error) {
	if len(data) < lengthBytes {
		return m, data, errIncomplete
	}
	length, body := int(int32(binary.BigEndian.Uint32(data))), data[lengthBytes:]
	switch {
	case length < headerBytes:
		return m, data, fmt.Errorf("%w %d", errLength, length)
	case length > len(body):
		return m, data, errIncomplete
	case body[0] != magic:
		return m, data, fmt.Errorf("%w %d", errMagic, body[0])
	}
	m = message{attributes: body[1], payload: body[headerBytes:length]}
	if crc32.ChecksumIEEE(m.payload) != binary.BigEndian.Uint32(body[2:]) {
		return message{}, data, errChecksum
	}
	return m, body[length:], nil
}

// consume unpacks frames as a consumer does. With an error it returns the payloads
// that came before it, and counts the bytes that it did not get to.
func consume(frames []byte) (payloads [][]byte, unread int, err error) {
	for len(frames) > 0 {
		var m message
		if m, frames, err = cutFrame(frames); err != nil {
			return payloads, len(frames), err
		}
		if codec := m.attributes & codecMask; codec != 0 {
			// The model's producers never compress, so no payload would unpack.
			return payloads, len(frames), fmt.Errorf("the message is not compressed with codec %d, as its attribute says", codec)
		}
		payloads = append(payloads, m.payload)
	}
	return payloads, 0, nil
}
