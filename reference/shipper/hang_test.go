package shipper_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
)

func TestReadingGoesOnWhileADeliveryHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const written = 100
		sink, answer := &receiver{}, make(chan struct{})
		s, err := shipper.Open(afero.NewMemMapFs(), shipper.Options{
			StateDir: stateDir, Sources: []feed.Source{&counter{name: "a", lines: written}},
			Sink: sinkFunc(func(ctx context.Context, d shipper.Delivery) error {
				<-answer
				return sink.Deliver(ctx, d)
			}),
		})
		require.NoError(t, err)
		time.AfterFunc(time.Second, func() {
			assert.EqualValues(t, written, s.Stats().RecordsRead)
			close(answer)
		})
		require.NoError(t, s.Drain(t.Context()))
		assert.Equal(t, lines("a", written), sink.bodies, "the records of the first delivery must outlast the reading")
		require.NoError(t, s.Close())
	})
}
