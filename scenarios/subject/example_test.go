package subject_test

import (
	"bytes"
	"context"
	"fmt"
	"path"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A follower ships the lines of one file, and keeps its position only in memory.
type follower struct {
	env  subject.Env
	sink subject.Sink
	sent int
}

func (f *follower) Step() (busy bool, err error) {
	text, err := afero.ReadFile(f.env.FS, path.Join(f.env.Logs, "app.log"))
	line, _, whole := bytes.Cut(text[min(f.sent, len(text)):], []byte("\n"))
	if !whole {
		return false, err
	}
	if err := f.sink.Deliver(subject.Batch{Records: [][]byte{line}}); err != nil {
		return false, err
	}
	f.sent += len(line) + 1
	return true, nil
}

func (*follower) Close() error { return nil }

func Example() {
	subj := &subject.Subject{
		Name: "follower", Claims: spec.Claims{Delivery: spec.ExactlyOnceDelivery},
		OpenShipper: func(env subject.Env, _ spec.Setup, sink subject.Sink) (subject.Shipper, error) {
			return &follower{env: env, sink: sink}, nil
		},
	}
	scenario, err := scenarios.Parse("restart.scenario", []byte("write app.log 3\nstart\nsettle\nstop\nstart\n"))
	if err != nil {
		panic(err)
	}
	outcome, err := scenarios.Run(context.Background(), subj, scenario, scenarios.Options{States: scenarios.AsWritten})
	if err != nil {
		panic(err)
	}
	fmt.Println(outcome.Verdict, outcome.Broken, outcome.Repeated)
	// Output: fail [no-repeat] 3
}
