package metrics_test

import (
	"encoding/json"
	"expvar"
	"fmt"
	"log"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/reference/shipper/metrics"
)

func Example() {
	address, err := metrics.ParseAddress("localhost:0")
	if err != nil {
		log.Fatal(err)
	}
	// A program calls its Shipper's Stats method.
	server, err := metrics.Serve(address, map[string]expvar.Func{"shipper": func() any { return shipper.Stats{RecordsRead: 3} }})
	if err != nil {
		log.Fatal(err)
	}
	response, err := http.Get("http://" + server.Addr().String() + "/debug/vars")
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	var variables struct {
		Shipper           shipper.Stats
		Memstats, Cmdline json.RawMessage
	}
	err = json.NewDecoder(response.Body).Decode(&variables)
	fmt.Println(variables.Shipper.RecordsRead, variables.Memstats != nil, variables.Cmdline != nil, err, server.Close())
	// Output: 3 true false <nil> <nil>
}

func TestOnlyLoopbackIsAccepted(t *testing.T) {
	for address, message := range map[string]string{":0": "loopback", "0.0.0.0:0": "loopback", "[::]:0": "loopback", "127.0.0.1": "missing port", "[::1]:65536": "65535"} {
		_, err := metrics.ParseAddress(address)
		require.ErrorContains(t, err, message)
	}
	_, err := metrics.Serve(metrics.Address{}, nil)
	require.ErrorContains(t, err, "no address")
}
