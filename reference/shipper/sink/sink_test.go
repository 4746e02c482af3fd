package sink_test

import (
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/reference/shipper/sink"
)

// delivery puts each body in a run of its own.
func delivery(sequence uint64, bodies ...string) shipper.Delivery {
	d := shipper.Delivery{Stream: "stream", Sequence: sequence}
	for _, body := range bodies {
		d.Runs = append(d.Runs, feed.Run{Records: []feed.Record{{Body: []byte(body)}}})
	}
	return d
}

func parse(t *testing.T, fs afero.Fs, address string, options sink.Options) sink.Sink {
	t.Helper()
	options.StateDir = "/state"
	parsed, err := sink.Parse(fs, address, options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, parsed.Close()) })
	return parsed
}

func TestParse(t *testing.T) {
	fs := afero.NewMemMapFs()
	for address, kind := range map[string]sink.Sink{
		"file:out.log": &sink.File{}, "file:///out.log": &sink.File{},
		"tcp://127.0.0.1:514": &sink.TCP{}, "TCP://[::1]:514/": &sink.TCP{},
		"broker://127.0.0.1:7420/logs": &sink.Broker{},
		"http://127.0.0.1":             &sink.HTTP{}, "https+json://localhost:8443/in?x=1": &sink.HTTP{},
	} {
		assert.IsType(t, kind, parse(t, fs, address, sink.Options{}), address)
	}
	for address, message := range map[string]string{
		"":                             "no sink",
		"out.log":                      "unknown kind",
		"udp://127.0.0.1:514":          "unknown kind",
		"file:":                        "needs a path",
		"file://out.log":               "file:PATH",
		"tcp:127.0.0.1:514":            "tcp://HOST:PORT",
		"tcp://127.0.0.1":              "missing port",
		"tcp://:514":                   "needs a host",
		"tcp://127.0.0.1:65536":        "65535",
		"http:///in":                   "http://HOST",
		"http://me:secret@127.0.0.1:0": "65535",
		"http://me:secret@127.0.0.1:x": "invalid port",
	} {
		parsed, err := sink.Parse(fs, address, sink.Options{StateDir: "/state"})
		require.ErrorContains(t, err, message, address)
		assert.NotContains(t, err.Error(), "secret")
		assert.Equal(t, sink.Sink(nil), parsed)
	}
}
