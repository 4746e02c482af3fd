package command_test

import (
	"context"
	"fmt"
	"log"

	"github.com/shipwreck/shipwreck/faults/crashtest/command"
)

// It needs FUSE, so its output is not checked.
func Example() {
	result, err := command.Run(context.Background(), command.Test{
		Setup: "echo old >f",
		Args:  []string{"sh", "-c", "echo new >f.tmp && mv f.tmp f"},
		Check: "grep -qx -e old -e new f",
	})
	if err != nil || result.Stop != nil {
		log.Fatal("the program could not be tested")
	}
	for _, cause := range result.Report.Causes {
		fmt.Println(result.Words.Summary(cause))
	}
}
