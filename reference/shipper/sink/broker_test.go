package sink_test

import (
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/broker"
	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/reference/shipper/sink"
)

func TestBrokerStoresRegroupedRecordsOnceAndRefusesWhatIsTooLarge(t *testing.T) {
	store, err := broker.Open(afero.NewMemMapFs(), broker.Options{Dir: "data", Defaults: broker.TopicOptions{Partitions: 2, MaxRecordBytes: 30}})
	require.NoError(t, err)
	// A frame takes only two of the records.
	server, err := broker.NewServer(store, broker.ServerOptions{MaxFrameBytes: 64})
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var serving sync.WaitGroup
	serving.Go(func() { assert.NoError(t, server.Serve(t.Context(), listener)) })
	t.Cleanup(serving.Wait)
	to, err := sink.NewBroker(listener.Addr().String()+"/logs/1", sink.Options{})
	require.NoError(t, err)

	var bodies [][]byte
	for _, letter := range "abcdefg" {
		bodies = append(bodies, []byte(strings.Repeat(string(letter), 20)+"\n"))
	}
	bodies = append(bodies, make([]byte, 31), []byte("next"))
	deliver := func(start, end int) error {
		d := shipper.Delivery{Stream: "s", Sequence: uint64(start)}
		for _, body := range bodies[start:end] {
			d.Runs = append(d.Runs, feed.Run{Records: []feed.Record{{Body: body}}})
		}
		return to.Deliver(t.Context(), d)
	}
	for start := range 6 {
		require.NoError(t, deliver(start, start+2))
	}
	for _, end := range []int{8, 9} {
		require.ErrorContains(t, deliver(7, end), "a record of 31 bytes")
	}
	for _, err := range []error{deliver(0, 3), deliver(7, 8)} {
		assert.Equal(t, shipper.Refused, failure(t, err).Cause)
	}
	require.NoError(t, deliver(8, 9))
	require.NoError(t, to.Close())

	_, stored, err := store.Fetch("logs", 1, 0, 1000)
	require.NoError(t, err)
	assert.Equal(t, append(bodies[:7], bodies[8]), stored)
}

func TestBrokerRefusesBadAddresses(t *testing.T) {
	for _, address := range []string{
		"", "127.0.0.1:1", "127.0.0.1:1/", "127.0.0.1/a", ":1/a", "127.0.0.1:0/a",
		"127.0.0.1:1/Logs", "127.0.0.1:1/../a", "127.0.0.1:1/a/b", "127.0.0.1:1/a/-1", "127.0.0.1:1/a/1024",
	} {
		_, err := sink.NewBroker(address, sink.Options{})
		require.Error(t, err, address)
	}
}
