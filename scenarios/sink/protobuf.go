package sink

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// protobufFields calls read with each field. The value is nil unless it has a length.
func protobufFields(message []byte, read func(protowire.Number, []byte) error) error {
	for len(message) > 0 {
		number, wireType, n := protowire.ConsumeTag(message)
		if n < 0 {
			return protowire.ParseError(n)
		}
		var value []byte
		if message = message[n:]; wireType == protowire.BytesType {
			value, n = protowire.ConsumeBytes(message)
		} else {
			n = protowire.ConsumeFieldValue(number, wireType, message)
		}
		if n < 0 {
			return protowire.ParseError(n)
		}
		if err := read(number, value); err != nil {
			return err
		}
		message = message[n:]
	}
	return nil
}

// eachProtobufValue calls read with the messages or strings in the field of that number.
func eachProtobufValue(message []byte, wanted protowire.Number, read func([]byte) error) error {
	return protobufFields(message, func(number protowire.Number, value []byte) error {
		switch {
		case number != wanted:
			return nil
		case value == nil:
			return fmt.Errorf("field %d is neither a message nor a string", number)
		}
		return read(value)
	})
}
