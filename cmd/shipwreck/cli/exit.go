// Package cli holds what the harness's commands and the reference's commands share: the
// exit statuses, and flags that are checked as they are read.
//
// Its names may change from one release to the next.
package cli

import "fmt"

// The exit statuses, which users script against.
const (
	ExitOK           = 0
	ExitFailed       = 1
	ExitUsage        = 2
	ExitInconclusive = 3
)

// An ExitError ends the program with a status other than ExitUsage, which is what
// any other error gives.
type ExitError struct {
	Status int
	// Cause is nil if the output has said it all.
	Cause error
}

func (e ExitError) Error() string { return fmt.Sprint(e.Cause) }
