package refcmd

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/internal/suggest"
	"github.com/shipwreck/shipwreck/reference/broker"
)

// A startingPoint chooses an offset, given a partition's bounds.
type startingPoint func(first, next uint64) uint64

type consumer struct {
	console
	start            startingPoint
	follow, numbered bool
}

func newConsume() *cobra.Command {
	var c consumer
	cmd := &cobra.Command{
		Use:   "consume TOPIC",
		Short: "Print a broker's records",
		Long: `Print the records of one partition, each followed by an LF.

Records that were lost to damage are named on standard error, and passed over.

Exit status: 0 at the end, or after SIGTERM with --follow; 1 it could not go on,
or records were lost; 2 bad usage.`,
		Example: `  shipwreck consume numbers
  shipwreck consume --from end --follow --offsets numbers`,
	}
	c.attach(cmd, func(ctx context.Context) error {
		if err := c.consume(ctx); !c.follow || ctx.Err() == nil {
			return err
		}
		return nil
	})
	c.wantPartition(cmd)
	cli.ParsedFlag(cmd.Flags(), &c.start, "from", "oldest", "offset", "where to start: an `offset`, oldest or end", parseStartingPoint)
	cmd.Flags().BoolVar(&c.follow, "follow", false, "wait for more records, and for the topic to be created")
	cmd.Flags().BoolVar(&c.numbered, "offsets", false, "put each record's offset and a tab before it")
	return cmd
}

func parseStartingPoint(text string) (startingPoint, error) {
	switch offset, err := strconv.ParseUint(text, 10, 64); {
	case err == nil:
		return func(_, _ uint64) uint64 { return offset }, nil
	case text == "oldest":
		return func(first, _ uint64) uint64 { return first }, nil
	case text == "end":
		return func(_, next uint64) uint64 { return next }, nil
	default:
		return nil, errors.New("write an offset, oldest or end")
	}
}

func (c *consumer) consume(ctx context.Context) error {
	first, end, err := c.offsets(ctx, c.topic, c.partition)
	if err == nil && end == 0 && !c.follow {
		err = c.checkTopicExists(ctx)
	}
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	var (
		lost   error
		buffer broker.Buffer
	)
	for offset := c.start(first, end); ; {
		var records [][]byte
		err := c.retry(ctx, func(ctx context.Context) (err error) {
			_, records, err = c.client.FetchInto(ctx, &buffer, c.topic, c.partition, offset, broker.MaxFetchBytes)
			return err
		})
		for _, record := range records {
			if c.numbered {
				fmt.Fprintf(out, "%d\t", offset)
			}
			fmt.Fprintf(out, "%s\n", record)
			offset++
		}
		err = cmp.Or(out.Flush(), err)
		if gap, ok := errors.AsType[*broker.GapError](err); ok {
			fmt.Fprintf(os.Stderr, "shipwreck: passing over offsets %v, whose records were lost to damage\n", gap.Range)
			offset, err, lost = gap.Next, nil, errors.New("some records were lost to damage")
		}
		// The end as it was at the start, or a busy producer could keep this going for good.
		if err != nil || offset >= end && !c.follow {
			return cmp.Or(err, lost)
		}
		if len(records) == 0 {
			sleep(ctx, consolePoll)
		}
	}
}

// checkTopicExists keeps a mistyped name from passing for an empty topic.
func (c *consumer) checkTopicExists(ctx context.Context) error {
	topics, err := c.topics(ctx)
	var names []string
	for _, topic := range topics {
		names = append(names, topic.Name)
	}
	switch {
	case err != nil || slices.Contains(names, c.topic):
		return err
	case len(names) == 0:
		return errors.New("the broker has no topics")
	default:
		return suggest.Unknown("topic", c.topic, names)
	}
}
