package sink_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/reference/shipper/sink"
)

func TestARecordIsSuspectedOnlyIfARequestWithoutItFaresOtherwise(t *testing.T) {
	const cut = 0
	for _, c := range []struct {
		post, options int
		want          shipper.Cause
	}{
		{500, 500, shipper.Unavailable}, {cut, cut, shipper.Unavailable},
		{500, 405, shipper.Unexplained}, {500, cut, shipper.Unexplained}, {cut, 200, shipper.Unexplained},
		{400, 400, shipper.Refused},
	} {
		receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			status := map[string]int{http.MethodPost: c.post, http.MethodOptions: c.options}[r.Method]
			if status == cut {
				panic(http.ErrAbortHandler)
			}
			w.WriteHeader(status)
		}))
		to, err := sink.NewHTTP(receiver.URL, sink.Lines, sink.Options{})
		require.NoError(t, err)
		var failure *shipper.DeliveryError
		require.ErrorAs(t, to.Deliver(t.Context(), shipper.Delivery{Stream: "s", Runs: []feed.Run{{Records: []feed.Record{{Body: []byte("a")}}}}}), &failure)
		assert.Equal(t, c.want, failure.Cause, c)
		require.NoError(t, to.Close())
		receiver.Close()
	}
}
