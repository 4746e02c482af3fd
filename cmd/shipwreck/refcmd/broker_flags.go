package refcmd

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/internal/suggest"
	"github.com/shipwreck/shipwreck/reference/broker"
	"github.com/shipwreck/shipwreck/reference/wal"
)

const (
	defaultBrokerAddress = "127.0.0.1:7420"
	// lazyFlushInterval keeps the last records of a quiet topic that flushes by
	// count from staying unsynced, and so unseen, for good.
	lazyFlushInterval = 3 * time.Second
	// requestOverhead is more than a request with one record needs beside it.
	requestOverhead = 1 << 10
)

type brokerFlags struct {
	listen    string
	store     broker.Options
	server    broker.ServerOptions
	defaults  topicFlags
	overrides []string
	metrics   metricsFlag
	logLevel  slog.Level
}

// topicFlags serve both as flags and as the keys of --topic. Zero is off.
type topicFlags struct {
	partitions, maxRecord, maxProducers        int
	segmentBytes, flushRecords, retentionBytes int
	segmentAge, flushInterval, retentionAge    time.Duration
}

func (f *brokerFlags) define(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.StringVar(&f.store.Dir, "dir", "", "keep the topics in this `directory`")
	addressFlag(flags, &f.listen, "listen", "the `address` to listen on; port 0 takes a free one")
	f.defaults.define(flags)
	flags.StringArrayVar(&f.overrides, "topic", nil,
		"set any of the flags from --partitions on for one topic, as `NAME:FLAG=VALUE,...`; may be repeated")
	cli.CountFlag(flags, &f.store.MaxTopics, "max-topics", broker.DefaultMaxTopics, "the most `topics` to create")
	cli.SizeFlag(flags, &f.server.MaxFrameBytes, "max-frame", "", "refuse a request of more `bytes`; by default 8MiB, or what the largest record needs")
	cli.CountFlag(flags, &f.server.MaxConnections, "max-connections", broker.DefaultMaxConnections, "the most `clients` at once")
	cli.WaitFlag(flags, &f.server.IdleTimeout, "idle-timeout", broker.DefaultIdleTimeout, "close a connection that takes this long to send a request or take a reply")
	f.metrics.define(flags)
	flags.TextVar(&f.logLevel, "log-level", slog.LevelInfo, "the least `level` that is logged: debug, info, warn or error")
}

func (t *topicFlags) define(flags *pflag.FlagSet) {
	cli.CountFlag(flags, &t.partitions, "partitions", 1, "how many `partitions` a topic has at least")
	cli.SizeFlag(flags, &t.maxRecord, "max-record", "1MiB", "refuse a record of more `bytes`")
	cli.CountFlag(flags, &t.maxProducers, "max-producers", broker.DefaultMaxProducers, "how many `producers` a partition remembers, to drop their repeats")
	cli.SizeFlag(flags, &t.segmentBytes, "segment-bytes", "16MiB", "start a new segment after this many `bytes`")
	cli.WaitFlag(flags, &t.segmentAge, "segment-age", 0, "start a new segment after this long")
	cli.ParsedFlag(flags, &t.flushRecords, "flush-records", "", "number", "acknowledge before syncing, and sync once this many `records` are unsynced", numberFrom(1))
	cli.WaitFlag(flags, &t.flushInterval, "flush-interval", 0, "acknowledge before syncing, and sync after this long; 3s with --flush-records")
	cli.WaitFlag(flags, &t.retentionAge, "retention-age", 0, "drop a segment whose newest record is this old")
	cli.SizeFlag(flags, &t.retentionBytes, "retention-bytes", "", "drop a segment if those after it hold this many `bytes`")
}

// override applies a list of FLAG=VALUE, in which off undoes a flag that has no default.
func (t *topicFlags) override(list string) error {
	var keys []string
	flags, before := pflag.NewFlagSet("", pflag.ContinueOnError), *t
	t.define(flags)
	*t = before
	flags.VisitAll(func(flag *pflag.Flag) { keys = append(keys, flag.Name) })
	undo := map[string]func(){
		"segment-age":     func() { t.segmentAge = 0 },
		"flush-records":   func() { t.flushRecords = 0 },
		"flush-interval":  func() { t.flushInterval = 0 },
		"retention-age":   func() { t.retentionAge = 0 },
		"retention-bytes": func() { t.retentionBytes = 0 },
	}
	for setting := range strings.SplitSeq(list, ",") {
		key, value, found := strings.Cut(setting, "=")
		switch {
		case !found:
			return errors.New("write NAME:FLAG=VALUE,..., such as clicks:partitions=8")
		case !slices.Contains(keys, key):
			return suggest.Unknown("setting", key, keys)
		case value == "off" && undo[key] != nil:
			undo[key]()
		default:
			if err := flags.Lookup(key).Value.Set(value); err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
		}
	}
	return nil
}

// options leaves no field zero, so that nothing is inherited a second time.
func (t topicFlags) options() broker.TopicOptions {
	const off = -1
	if t.flushRecords > 1 {
		t.flushInterval = cmp.Or(t.flushInterval, lazyFlushInterval)
	}
	return broker.TopicOptions{
		Partitions: t.partitions, MaxRecordBytes: t.maxRecord, MaxProducers: t.maxProducers,
		SegmentBytes: int64(t.segmentBytes), SegmentAge: cmp.Or(t.segmentAge, off),
		Sync:      wal.SyncPolicy{Records: cmp.Or(t.flushRecords, off), Interval: cmp.Or(t.flushInterval, off)},
		Retention: wal.Retention{Age: cmp.Or(t.retentionAge, off), Bytes: int64(cmp.Or(t.retentionBytes, off)), Either: true},
	}
}

// complete writes nothing, so that bad usage leaves no trace.
func (f *brokerFlags) complete() error {
	if f.store.Dir == "" {
		return errors.New("--dir DIR is needed, to keep the topics in")
	}
	f.store.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: f.logLevel}))
	f.store.Defaults, f.store.Topics = f.defaults.options(), map[string]broker.TopicOptions{}
	topics, largest := map[string]topicFlags{}, f.defaults.maxRecord
	for _, text := range f.overrides {
		name, list, _ := strings.Cut(text, ":")
		own := cmp.Or(topics[name], f.defaults)
		if err := own.override(list); err != nil {
			return fmt.Errorf("--topic %q: %w", text, err)
		}
		topics[name], f.store.Topics[name], largest = own, own.options(), max(largest, own.maxRecord)
	}
	if largest > broker.LargestFrameBytes-requestOverhead {
		return fmt.Errorf("--max-record must be at least 1KiB below %dMiB", broker.LargestFrameBytes>>20)
	}
	f.server.MaxFrameBytes = cmp.Or(f.server.MaxFrameBytes, max(broker.DefaultMaxFrameBytes, largest+requestOverhead))
	return cmp.Or(f.store.Validate(), f.server.Validate())
}

// addressFlag wants a host, since an empty one would mean every interface.
func addressFlag(flags *pflag.FlagSet, target *string, name, usage string) {
	cli.ParsedFlag(flags, target, name, defaultBrokerAddress, "address", usage, func(text string) (string, error) {
		host, port, splitErr := net.SplitHostPort(text)
		if _, err := strconv.ParseUint(port, 10, 16); splitErr != nil || err != nil || host == "" {
			return "", errors.New("write HOST:PORT, such as " + defaultBrokerAddress)
		}
		return text, nil
	})
}

func numberFrom(least int) func(string) (int, error) {
	return func(text string) (int, error) {
		number, err := strconv.Atoi(text)
		if err != nil || number < least {
			return 0, fmt.Errorf("write a whole number from %d up", least)
		}
		return number, nil
	}
}
