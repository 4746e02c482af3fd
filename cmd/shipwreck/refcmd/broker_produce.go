package refcmd

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/reference/broker"
)

func newProduce() *cobra.Command {
	var c console
	var batch int
	cmd := &cobra.Command{
		Use:   "produce TOPIC",
		Short: "Send the lines of standard input to a broker",
		Long: `Send each line of standard input to a broker as one record, without its LF.
A line is stored once, even if the broker restarts meanwhile.

Exit status: 0 every line was acknowledged; 1 some were not; 2 bad usage.`,
		Example: `  seq 3 | shipwreck produce numbers`,
	}
	c.attach(cmd, func(ctx context.Context) error { return c.produce(ctx, min(batch, broker.MaxBatchRecords)) })
	c.wantPartition(cmd)
	cli.CountFlag(cmd.Flags(), &batch, "batch", 4096, "the most `lines` in one request")
	return cmd
}

func (c *console) produce(ctx context.Context, batch int) error {
	in := bufio.NewReaderSize(os.Stdin, 256<<10)
	from := broker.Producer{ID: rand.Text()}
	for {
		lines, readErr := awaitLines(ctx, in, batch)
		if len(lines) > 0 {
			if err := c.retry(ctx, func(ctx context.Context) error {
				_, err := c.client.Produce(ctx, c.topic, c.partition, from, lines)
				return err
			}); err != nil {
				return fmt.Errorf("after %d acknowledged lines: %w", from.Sequence, err)
			}
			from.Sequence += uint64(len(lines))
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return fmt.Errorf("after %d acknowledged lines: read standard input: %w", from.Sequence, readErr)
		}
	}
}

// awaitLines lets a signal end the program, which it cannot do to the read itself.
func awaitLines(ctx context.Context, in *bufio.Reader, most int) ([][]byte, error) {
	var lines [][]byte
	done := make(chan error, 1)
	go func() {
		var err error
		lines, err = readLines(in, most)
		done <- err
	}()
	select {
	case err := <-done:
		return lines, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// readLines waits for one line and adds those that have already come, so that a
// file goes in batches and a typed line goes at once.
func readLines(in *bufio.Reader, most int) (lines [][]byte, err error) {
	var line []byte
	for {
		part, err := in.ReadSlice('\n')
		switch line = append(line, part...); {
		case len(line) > broker.LargestFrameBytes:
			return lines, fmt.Errorf("a line is over %dMiB", broker.LargestFrameBytes>>20)
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case errors.Is(err, io.EOF) && len(line) > 0:
			return append(lines, line), err
		case err != nil:
			return lines, err
		}
		lines, line = append(lines, line[:len(line)-1]), nil
		if waiting, _ := in.Peek(in.Buffered()); len(lines) == most || bytes.IndexByte(waiting, '\n') < 0 {
			return lines, nil
		}
	}
}
