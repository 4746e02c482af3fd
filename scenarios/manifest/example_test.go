package manifest_test

import (
	"fmt"
	"log"

	"github.com/shipwreck/shipwreck/scenarios/manifest"
)

func Example() {
	shipper, err := manifest.Parse("tail.yaml", []byte(`
name: tail
command: [tail, -F, "{{.Files}}"]
sink: stdout
`), nil)
	if err != nil {
		log.Fatal(err)
	}
	r := manifest.Renderer{Variables: manifest.Variables{Logs: "/logs"}}
	r.Watch("*.log", []string{"a.log", "b.log"})
	fmt.Println(r.Arguments(shipper.Program.Command))
	// Output: [tail -F /logs/a.log /logs/b.log] <nil>
}
