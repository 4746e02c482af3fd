package faults_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/shipwreck/shipwreck/faults"
)

func TestHasPrefixAgreesWithTheBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	offset := func() int64 { return max(0, 4096*random.Int64N(4)+random.Int64N(5)-2) }
	changed := func(d faults.Data) faults.Data {
		if random.IntN(3) == 0 {
			return d.Resized(offset())
		}
		return d.Written(offset(), []byte{byte(random.IntN(3)), byte(random.IntN(2))})
	}
	answers := map[bool]int{}
	var start faults.Data
	for range 2000 {
		start = changed(start)
		whole := changed(changed(start))
		want := bytes.HasPrefix(whole.Bytes(0, whole.Size()), start.Bytes(0, start.Size()))
		if answers[want]++; whole.HasPrefix(start) != want {
			t.Fatalf("for %d bytes and %d, HasPrefix is not %v", whole.Size(), start.Size(), want)
		}
	}
	if min(answers[true], answers[false]) < 200 {
		t.Errorf("the answers were one-sided: %v", answers)
	}
}
