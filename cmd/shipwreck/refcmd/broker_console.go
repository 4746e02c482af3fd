package refcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/reference/broker"
)

const consolePoll = 100 * time.Millisecond

// A console is what the commands that talk to a broker share.
type console struct {
	address   string
	timeout   time.Duration
	topic     string
	partition int
	client    *broker.Client
}

// attach gives cmd the flags that find a broker, and work to do with a client.
func (c *console) attach(cmd *cobra.Command, work func(context.Context) error) {
	cmd.Flags().SortFlags = false
	addressFlag(cmd.Flags(), &c.address, "broker", "the broker's `address`")
	cli.WaitFlag(cmd.Flags(), &c.timeout, "timeout", 10*time.Second, "how long to keep trying a request")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c.client = broker.NewClient(c.address)
		defer c.client.Close()
		return failure(work(cmd.Context()))
	}
}

// wantPartition makes cmd take a topic and --partition.
func (c *console) wantPartition(cmd *cobra.Command) {
	cli.ParsedFlag(cmd.Flags(), &c.partition, "partition", "0", "number", "the topic's `partition`", numberFrom(0))
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("%s takes one topic", cmd.Name())
		}
		c.topic = args[0]
		return broker.CheckTopic(c.topic)
	}
}

// retry repeats a request, through a restart of the broker if need be.
func (c *console) retry(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	var last error
	for {
		err := request(ctx)
		if err == nil || errors.Is(err, broker.ErrInvalid) || errors.Is(err, broker.ErrOutOfRange) || errors.Is(err, broker.ErrDamaged) {
			return err
		}
		if ctx.Err() != nil {
			// The attempt before this one says more than that time ran out.
			return cmp.Or(last, err)
		}
		last = err
		sleep(ctx, consolePoll)
	}
}

func (c *console) topics(ctx context.Context) (topics []broker.Topic, err error) {
	err = c.retry(ctx, func(ctx context.Context) (err error) {
		topics, err = c.client.Topics(ctx)
		return err
	})
	return topics, err
}

func (c *console) offsets(ctx context.Context, topic string, partition int) (first, next uint64, err error) {
	err = c.retry(ctx, func(ctx context.Context) (err error) {
		first, next, err = c.client.Offsets(ctx, topic, partition)
		return err
	})
	return first, next, err
}

func (c *console) offsetsOnce(ctx context.Context, topic string, partition int) (first, next uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	return c.client.Offsets(ctx, topic, partition)
}

func newTopics() *cobra.Command {
	var c console
	cmd := &cobra.Command{
		Use:     "topics",
		Short:   "List a broker's partitions and their offsets",
		Example: "  shipwreck topics",
		Long: `List a broker's partitions, one a line: the topic, the partition, the oldest
offset, and the offset after the newest durable record.

Exit status: 0 all were listed; 1 some could not be; 2 bad usage.`,
		Args: cobra.NoArgs,
	}
	c.attach(cmd, c.list)
	return cmd
}

func (c *console) list(ctx context.Context) error {
	topics, err := c.topics(ctx)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	var errs []error
	ask := c.offsets
	for _, topic := range topics {
		// Asking a topic that is listed with no partitions brings out what is wrong.
		for partition := range max(topic.Partitions, 1) {
			first, next, err := ask(ctx, topic.Name, partition)
			if err == nil {
				fmt.Fprintf(table, "%s\t%d\t%d\t%d\n", topic.Name, partition, first, next)
				continue
			}
			// One bad partition hides no other, but a broker that has gone is not asked on.
			if _, gone := c.topics(ctx); gone != nil {
				return errors.Join(gone, table.Flush())
			}
			// A full disk fails them all, and waiting out each would take hours.
			errs, ask = append(errs, err), c.offsetsOnce
		}
	}
	return errors.Join(append(errs, table.Flush())...)
}
