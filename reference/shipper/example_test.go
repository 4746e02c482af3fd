package shipper_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/reference/spooldir"
)

type printer struct{}

func (printer) Deliver(_ context.Context, d shipper.Delivery) error {
	sequence := d.Sequence
	for _, run := range d.Runs {
		for _, record := range run.Records {
			fmt.Println(sequence, string(record.Body))
			sequence++
		}
	}
	return nil
}

func Example() {
	fs := afero.NewMemMapFs()
	if err := afero.WriteFile(fs, "/spool/a.log", []byte("one\ntwo\n"), 0o644); err != nil {
		log.Fatal(err)
	}
	source, err := spooldir.New(fs, spooldir.Options{Dir: "/spool"})
	if err != nil {
		log.Fatal(err)
	}
	s, err := shipper.Open(fs, shipper.Options{StateDir: "/state", Sources: []feed.Source{source}, Sink: printer{}})
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(s.Drain(context.Background()), s.Close()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 0 one
	// 1 two
}
