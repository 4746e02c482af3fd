// Worker plays one scenario for one subject, and prints the result as JSON. The
// mutants command builds it once for each change to the reference's source.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/shipwreck/shipwreck/fuzz/mutants/worker"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: worker SUBJECT SCENARIO")
		os.Exit(2)
	}
	result, err := worker.Play(context.Background(), os.Args[1], os.Args[2])
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(result)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "worker:", err)
		os.Exit(2)
	}
}
