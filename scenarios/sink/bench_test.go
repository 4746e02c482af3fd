package sink

import (
	"bufio"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// BenchmarkReceivers decodes, records and answers deliveries of 1,000 records of
// 200 bytes. They are read from memory, so the sender's cost is left out.
func BenchmarkReceivers(b *testing.B) {
	const records, size, deliveries = 1000, 200, 50
	bodies := slices.Repeat([]string{strings.Repeat("x", size)}, records)
	for _, name := range Names() {
		d, known := clientProtocols[name]
		switch {
		case name == "tcp-lines":
			d.encode = func(bodies ...string) string { return strings.Join(bodies, "\n") + "\n" }
		case name == "syslog":
			d.encode = syslogFrames
		case !known:
			continue
		}
		b.Run(name, func(b *testing.B) {
			tcp, in := discardingConn(b), bufio.NewReaderSize(nil, readSize)
			wire, taken := d.hello+strings.Repeat(d.encode(bodies...), deliveries), 0
			o := Options{Record: func(e history.Event) bool { taken += len(e.Data); return true }}
			b.SetBytes(records * size * deliveries)
			b.ReportAllocs()
			for b.Loop() {
				runProtocol(tcp, name, o, strings.NewReader(wire), in)
			}
			require.Equal(b, b.N*records*size*deliveries, taken)
		})
	}
}
