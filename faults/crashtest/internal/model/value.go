package model

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"sync"
)

// A value stands for the bytes of a record or of a key's value. All but the empty one begin
// with a header that names them, so a history holds a few numbers in place of the bytes.
type value struct {
	// ID counts from 1. It is zero in the empty value, and in bytes that have no header.
	ID   int `json:",omitempty"`
	Size int `json:",omitempty"`
	// NULs fills it with NULs, which a store must tell from space that it has not written.
	NULs bool `json:",omitempty"`
	// Absent is what a delete writes, and what Get finds after one.
	Absent bool `json:",omitempty"`
	// Damaged marks bytes that are not the ones that their header names.
	Damaged bool `json:",omitempty"`
}

const (
	headerSize = 4
	sizeLimit  = 16 << 20
)

// noise fills values. Its length is a prime, so that no two sectors of a value are alike.
var noise = sync.OnceValue(func() []byte {
	data := make([]byte, 65521)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // It cannot fail.
	return data
})

func (v value) bytes() []byte {
	if v.Absent {
		return nil
	}
	data := make([]byte, v.Size)
	fill := byte('r')
	if v.NULs {
		fill = '0'
	}
	n := copy(data, []byte{'v', fill, byte(v.ID >> 8), byte(v.ID)})
	for from := v.ID * 251 % len(noise()); !v.NULs && n < len(data); from = 0 {
		n += copy(data[n:], noise()[from:])
	}
	return data
}

func valueOf(data []byte) value {
	v := value{Size: len(data)}
	if len(data) >= headerSize && data[0] == 'v' {
		v.ID, v.NULs = int(data[2])<<8|int(data[3]), data[1] == '0'
	}
	v.Damaged = len(data) > 0 && (v.ID == 0 || !bytes.Equal(data, v.bytes()))
	return v
}

// unique reports whether no other write has the same bytes.
func (v value) unique() bool { return v.ID != 0 && !v.Damaged }

func (v value) String() string {
	switch {
	case v.Absent:
		return "nothing"
	case v.Size == 0:
		return `""`
	case v.ID == 0:
		return fmt.Sprintf("<%d unknown bytes>", v.Size)
	case v.Damaged:
		return fmt.Sprintf("<v%d, damaged>", v.ID)
	}
	return fmt.Sprintf("v%d", v.ID)
}

// sized also says how long the value is.
func (v value) sized() string {
	switch {
	case !v.unique():
		return v.String()
	case v.NULs:
		return fmt.Sprintf("%v (%d bytes, mostly NULs)", v, v.Size)
	}
	return fmt.Sprintf("%v (%d bytes)", v, v.Size)
}

// keyCount is small, so that most writes meet an earlier one.
const keyCount = 6

func keyBytes(key int) []byte { return []byte{'k', byte('0' + key)} }
