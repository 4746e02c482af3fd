package sink_test

import (
	"context"
	"fmt"
	"log"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/reference/shipper/sink"
)

// The file sink drops a delivery that a restarted shipper repeats.
func Example() {
	fs := afero.NewMemMapFs()
	delivery := shipper.Delivery{Stream: "s", Runs: []feed.Run{{Records: []feed.Record{{Body: []byte("once")}}}}}
	for range 2 {
		out, err := sink.Parse(fs, "file:/out.log", sink.Options{StateDir: "/state"})
		if err != nil {
			log.Fatal(err)
		}
		if err := out.Deliver(context.Background(), delivery); err != nil {
			log.Fatal(err)
		}
	}
	written, err := afero.ReadFile(fs, "/out.log")
	fmt.Printf("%q %v\n", written, err)
	// Output: "once\n" <nil>
}
