package taildir_test

import (
	"encoding/hex"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// beforeTheUpgrade has a log with a gzip rotation that has been shipped and forgotten,
// a plain one that is followed, and a copy that is read outside the glob.
func beforeTheUpgrade(r *rig, ship func()) {
	for _, step := range []func(){
		func() { r.write("a.log", "a1\n"); r.write("b.log", "b1\n") },
		func() { r.compress("a.log", "a.log.2.gz"); r.write("a.log", "a2\n") },
		func() { r.rename("a.log", "a.log.1"); r.write("a.log", "a3\n") },
		func() { r.copy("b.log", "b.log.1"); r.rewrite("b.log", "b2\n") },
	} {
		step()
		ship()
	}
}

func TestMarksOfVersion1AreResumed(t *testing.T) {
	stored := map[string]string{
		"2": "010d2f6c6f67732f622e6c6f672e31010b2f6c6f67732f622e6c6f67010b2f6c6f67732f622e6c6f6707040000809080f881a5e7cb178080a8b1e39fe7cb17000001010003f1d1e894e98e8a9231c29ee6d6c6adb8d7b301000000050103000000",
		"3": "010d2f6c6f67732f612e6c6f672e31010b2f6c6f67732f612e6c6f67010b2f6c6f67732f612e6c6f670600000080b0c5f3c2a1e7cb1780b0c5f3c2a1e7cb17000001000003eb8ac7dfcb93d0f6ef01a6d5999488d5bcf411000000050103000000",
		"4": "010b2f6c6f67732f612e6c6f6700000300000080e0e2b5a2a3e7cb1780e0e2b5a2a3e7cb17000001000003abe8ab97ba9df6a7fc01d7e4f5b7baaec1ad3a000000050103000000",
		"5": "010b2f6c6f67732f622e6c6f670000040000008080a8b1e39fe7cb17809080f881a5e7cb17000001000003b3f6ddcdfb9de0e105d1ccd2b290a0bebdcf01000000050103000000",
	}
	for _, rotations := range []bool{false, true} {
		r := newRig(t, "*.log")
		beforeTheUpgrade(r, func() { r.pass(time.Minute) })
		for key, value := range stored {
			var err error
			r.marks[key], err = hex.DecodeString(value)
			r.must(err)
		}
		r.write("a.log", "a4\n")
		want := []string{"a4"}
		if rotations {
			r.rename("a.log.2.gz", "a.log.4.gz")
			r.compress("a.log.1", "a.log.3.gz")
			r.rename("a.log", "a.log.2")
			r.pass(time.Second)
			r.write("a.log.1", "missed\n")
			want = append(want, "missed")
		}
		r.poll()
		assert.ElementsMatch(t, want, r.got)
		r.got = nil
		r.expectNoMore()
	}
}
