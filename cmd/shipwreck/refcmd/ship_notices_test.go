package refcmd

import (
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/reference/spooldir"
	"github.com/shipwreck/shipwreck/reference/taildir"
)

func TestNoCounterOfASourceIsLeftOutAfterASalvage(t *testing.T) {
	expectSums[taildir.Stats](t, "Files", "Open")
	expectSums[spooldir.Stats](t, "UnfinishedFiles", "SetAsideFiles")
}

func expectSums[S interface{ Plus(earlier S) S }](t *testing.T, foundAnew ...string) {
	t.Helper()
	for _, field := range reflect.VisibleFields(reflect.TypeFor[S]()) {
		with := func(n int) (stats S) {
			reflect.ValueOf(&stats).Elem().FieldByIndex(field.Index).Set(reflect.ValueOf(n).Convert(field.Type))
			return stats
		}
		want := with(3)
		if slices.Contains(foundAnew, field.Name) {
			want = with(1)
		}
		assert.Equal(t, want, with(1).Plus(with(2)), field.Name)
	}
}
