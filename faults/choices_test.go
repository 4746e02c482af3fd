package faults_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/faults"
)

func TestChoicesRecordWhatWasNotBenign(t *testing.T) {
	saved := []faults.Choice{{Label: "b", Nth: 0, Value: 9}, {Label: "a", Nth: 2, Value: 1}, {Label: "c", Nth: 0, Value: 0}}
	c := faults.NewChoices(faults.Saved(saved, faults.FromBytes([]byte{2, 1})))
	got := []int{c.Pick("a", 1), c.Pick("b", 3), c.Pick("c", 3), c.Pick("a", 3), c.Pick("a", 3)}
	assert.Equal(t, []int{0, 0, 0, 2, 1}, got)
	assert.Equal(t, []faults.Choice{{Label: "a", Nth: 1, Value: 2}, {Label: "a", Nth: 2, Value: 1}}, c.Made())
}

// Seeds appear in bug reports, so their meaning must not drift.
func TestSeededIsFixed(t *testing.T) {
	s := faults.Seeded(7)
	got := []int{s.Choose("a", 0, 1000), s.Choose("a", 1, 1000), s.Choose("b", 0, 1000), s.Choose("a", 0, 1000), faults.Seeded(8).Choose("a", 0, 1000)}
	assert.Equal(t, []int{316, 924, 856, 316, 391}, got)
}

func TestFromBytesReachesLargeOptionsAndThenRunsOut(t *testing.T) {
	s := faults.FromBytes([]byte{1, 2, 255})
	assert.Equal(t, []int{258, 255, 0}, []int{s.Choose("", 0, 1000), s.Choose("", 0, 256), s.Choose("", 0, 2)})
}

func TestEnumeratorTakesEveryPathOnce(t *testing.T) {
	var paths [][2]int
	for e := new(faults.Enumerator); e.Next(); {
		c := faults.NewChoices(e)
		first := c.Pick("first", 3)
		paths = append(paths, [2]int{first, c.Pick("second", first+1)})
	}
	assert.Equal(t, [][2]int{{0, 0}, {1, 0}, {1, 1}, {2, 0}, {2, 1}, {2, 2}}, paths)
}
