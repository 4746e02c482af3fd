package program_test

import (
	"context"
	"fmt"

	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func ExampleFind() {
	found, err := program.Find(context.Background(), &subject.Program{
		Command: []string{"tail", "-F", "{{.Logs}}/app.log"}, Version: []string{"echo", "tail 9.4"}, VersionPattern: `[\d.]+`,
	})
	fmt.Println(found.Version, err)
	// Output: 9.4 <nil>
}
