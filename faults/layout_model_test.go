package faults

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The model keeps plain lists, and works out everything afresh.
func TestALayoutAgreesWithPlainListsOfSpans(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	offset := func() int64 { return random.Int64N(40)*pageSize + []int64{0, 0, 1, 100, 4095}[random.IntN(5)] }
	for range 100 {
		var c content
		var holes, reserved spans
		for range 40 {
			from, size := offset(), c.size
			s := span{from, from + 1 + offset()/8}
			switch random.IntN(8) {
			case 0:
				c, holes = c.resized(from+1), holes.with(span{endOfPage(size), endOfPage(from + 1)})
				if c.size < size {
					reserved = reserved.without(span{c.size, maxFileSize})
				}
			case 1, 2:
				c, reserved = c.reserving(s), reserved.with(s)
			case 3:
				c, reserved = c.releasing(s), reserved.without(s)
			case 4:
				c, holes = c.punched(s.pages()), holes.with(s.pages())
			default:
				c, holes = c.occupying(s), holes.with(span{endOfPage(size), s.pages().from}).without(s.pages())
			}
			holes = holes.within(span{0, endOfPage(c.size)})
			filled, taken := spans{{0, c.size}}.without(holes...), spans{{0, endOfPage(c.size)}}.without(holes...)
			reserved = reserved.without(filled...)
			for _, each := range reserved {
				taken = taken.with(each.pages())
			}
			require.Equal(t, filled, c.filled())
			require.Equal(t, reserved, c.reserved().within(wholeFile))
			require.Equal(t, filled.total()+reserved.total(), c.used())
			require.Equal(t, taken.total()/512, c.blocks())
		}
	}
}

func TestAWriteAmongManyHolesCopiesFewOfThem(t *testing.T) {
	const writes = 5000
	var before, after runtime.MemStats
	c := content{}.resized(1 << 40).reserving(span{0, 1 << 40})
	runtime.ReadMemStats(&before)
	for i := range int64(writes) {
		c = c.written(i<<20, []byte("x"))
	}
	runtime.ReadMemStats(&after)
	assert.Len(t, c.filled(), writes)
	assert.Less(t, (after.TotalAlloc-before.TotalAlloc)/writes, uint64(20_000))
}
