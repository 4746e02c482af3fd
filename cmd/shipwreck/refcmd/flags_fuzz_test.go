package refcmd

import (
	"math"
	"math/big"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
)

// FuzzFlags reads a list of topic settings, which has a size, a count and a duration
// of every kind that a flag takes, and compares with a model. Nothing is opened.
func FuzzFlags(f *testing.F) {
	for _, list := range []string{
		"partitions=8,max-record=64KiB,segment-bytes=1GiB,max-producers=+7", "retention-age=1h30m,retention-age=off,flush-records=10,flush-interval=1.5s",
		"retention-bytes=8589934592GiB", "retention-bytes=9223372036854775807,segment-age=10000h", "partitions=off", "max-record=1kb", "partitions",
	} {
		f.Add(list)
	}
	f.Fuzz(func(t *testing.T, list string) {
		var got topicFlags
		got.define(pflag.NewFlagSet("", pflag.ContinueOnError))
		want, valid := got.modelOverride(list)
		err := got.override(list)
		require.Equal(t, valid, err == nil, "%v", err)
		if valid {
			require.Equal(t, want, got)
		}
	})
}

var (
	sizeText  = regexp.MustCompile(`^(\d+)(|KiB|MiB|GiB)$`)
	countText = regexp.MustCompile(`^\+?(\d+)()$`)
)

func (t topicFlags) modelOverride(list string) (topicFlags, bool) {
	numbers := map[string]struct {
		to       *int
		form     *regexp.Regexp
		most     int64
		optional bool
	}{
		"partitions": {&t.partitions, countText, math.MaxInt32, false}, "max-producers": {&t.maxProducers, countText, math.MaxInt32, false},
		"max-record": {&t.maxRecord, sizeText, math.MaxInt, false}, "segment-bytes": {&t.segmentBytes, sizeText, math.MaxInt, false},
		"flush-records": {&t.flushRecords, countText, math.MaxInt, true}, "retention-bytes": {&t.retentionBytes, sizeText, math.MaxInt, true},
	}
	waits := map[string]*time.Duration{"segment-age": &t.segmentAge, "flush-interval": &t.flushInterval, "retention-age": &t.retentionAge}
	for setting := range strings.SplitSeq(list, ",") {
		key, text, _ := strings.Cut(setting, "=")
		number, isNumber := numbers[key]
		wait, _ := time.ParseDuration(text) // An error gives zero, which is out of range.
		switch {
		case isNumber && number.optional && text == "off":
			*number.to = 0
		case isNumber && number.form.MatchString(text):
			parts := number.form.FindStringSubmatch(text)
			value, _ := new(big.Int).SetString(parts[1], 10) // They are digits.
			value.Lsh(value, map[string]uint{"KiB": 10, "MiB": 20, "GiB": 30}[parts[2]])
			if value.Sign() == 0 || value.Cmp(big.NewInt(number.most)) > 0 {
				return t, false
			}
			*number.to = int(value.Int64())
		case waits[key] != nil && (text == "off" || wait > 0 && wait <= 10_000*time.Hour):
			*waits[key] = wait
		default:
			return t, false
		}
	}
	return t, true
}
