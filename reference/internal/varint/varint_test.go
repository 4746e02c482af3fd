package varint_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/reference/internal/varint"
)

func Example() {
	var w varint.Writer
	w.Int(-7)
	w.Bool(true)
	w.Bytes([]byte("app.log"))

	r := varint.NewReader(w)
	fmt.Println(r.Int(), r.Bool(), string(r.Bytes()), r.Finish())
	// Output: -7 true app.log <nil>
}

func TestDamageIsReported(t *testing.T) {
	var negative varint.Writer
	negative.Int(-1)
	for name, c := range map[string]struct {
		data []byte
		read func(*varint.Reader)
	}{
		"nothing to read":    {nil, func(r *varint.Reader) { r.Uint() }},
		"half a number":      {[]byte{0x80}, func(r *varint.Reader) { r.Uint() }},
		"a negative size":    {negative, func(r *varint.Reader) { r.Size() }},
		"a flag of two":      {[]byte{2}, func(r *varint.Reader) { r.Bool() }},
		"an enormous length": {negative, func(r *varint.Reader) { r.Bytes() }},
		"a list too long":    {[]byte{2, 0}, func(r *varint.Reader) { r.Count(); r.Uint() }},
		"bytes left over":    {[]byte{1, 1}, func(r *varint.Reader) { r.Bool() }},
	} {
		r := varint.NewReader(c.data)
		c.read(r)
		assert.Error(t, r.Finish(), name)
	}
}

func TestUnsealRefusesAnyFlippedBitOrCut(t *testing.T) {
	sealed := varint.Seal([]byte("fields"))
	data, ok := varint.Unseal(sealed)
	assert.True(t, ok)
	assert.Equal(t, "fields", string(data))
	for i := range sealed {
		flipped := slices.Clone(sealed)
		flipped[i] ^= 1
		_, ok = varint.Unseal(flipped)
		assert.False(t, ok, "byte %d flipped", i)
		_, ok = varint.Unseal(sealed[:i])
		assert.False(t, ok, "cut at byte %d", i)
	}
}
