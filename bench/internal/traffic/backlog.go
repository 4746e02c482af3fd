package traffic

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/afero"
)

// A Backlog is files of equally many lines, numbered on from one file to the next.
type Backlog struct {
	Text             *Text
	Files, LinesEach int
}

// NewBacklog spreads about size bytes over some files, with at least a line in each.
func NewBacklog(text *Text, files int, size int64) Backlog {
	return Backlog{Text: text, Files: files, LinesEach: max(1, text.linesIn(size)/files)}
}

// Lines counts those of all the files.
func (b Backlog) Lines() int { return b.Files * b.LinesEach }

// Bytes is the size of all the files.
func (b Backlog) Bytes() int64 {
	rounds, rest := b.Lines()/len(b.Text.bodies), b.Lines()%len(b.Text.bodies)
	return int64(rounds)*int64(b.Text.bytes) + int64(newText(b.Text.bodies[:rest]).bytes)
}

// Names are those of the files, in order. They all match *.log.
func (b Backlog) Names() []string {
	names := make([]string, b.Files)
	for i := range names {
		names[i] = fmt.Sprintf("%05d.log", i)
	}
	return names
}

// Write makes dir and the files in it. They stay in the page cache, and are synced, or
// a shipper's first sync would pay for the writing.
func (b Backlog) Write(ctx context.Context, fsys afero.Fs, dir string) error {
	if err := fsys.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	out := bufio.NewWriterSize(nil, 1<<20)
	for i, name := range b.Names() {
		file, err := fsys.Create(filepath.Join(dir, name))
		if err == nil {
			out.Reset(file)
			err = errors.Join(b.fill(ctx, out, i*b.LinesEach), file.Sync(), file.Close())
		}
		if err != nil {
			return fmt.Errorf("writing the backlog: %w", err)
		}
	}
	return nil
}

func (b Backlog) fill(ctx context.Context, out *bufio.Writer, first int) error {
	for number := first; number < first+b.LinesEach; number++ {
		if number%4096 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if _, err := out.Write(b.Text.AppendLine(out.AvailableBuffer(), number)); err != nil {
			return err
		}
	}
	return out.Flush()
}

// Audit wants the backlog's lines. If ordered, it wants those of each file in order.
func (b Backlog) Audit(ordered bool) *Audit {
	a := &Audit{text: b.Text, linesEach: b.LinesEach, latest: slices.Repeat([]int{-1}, b.Files), ordered: ordered}
	a.Owe(b.Lines())
	return a
}
