package flow

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/wal"
)

var (
	// ErrDamaged means that data which had been made durable is wrong or missing.
	ErrDamaged = errors.New("stored data is damaged (flow.Salvage keeps what is sound)")
	// ErrLocked means that another Repository has the directory open.
	ErrLocked = durable.ErrLocked
	// ErrClosed means that the Repository has been closed.
	ErrClosed = errors.New("the repository is closed")
	// ErrUnknownQueue means that a name is not in Options.Queues.
	ErrUnknownQueue = errors.New("no such queue")
)

func damaged(path string, cause error) error {
	return fmt.Errorf("%w: %s: %w", ErrDamaged, path, cause)
}

// readFailure tells a file that has lost bytes from a read that may work when
// it is tried again.
func readFailure(path string, err error) error {
	_, inJournal := errors.AsType[*wal.DamageError](err)
	if inJournal || errors.Is(err, os.ErrNotExist) || errors.Is(err, io.ErrUnexpectedEOF) {
		return damaged(path, err)
	}
	return fmt.Errorf("read %s: %w", path, err)
}
