package sinkcheck

import "testing"

func TestFilebeat(t *testing.T) {
	for sink, output := range map[string]string{"beats": "logstash", "elasticsearch": "elasticsearch"} {
		t.Run(sink, func(t *testing.T) {
			t.Parallel()
			r := open(t, sink, "")
			r.throughFaults(r.tailing(`
filebeat.inputs:
  - {type: filestream, id: in, paths: [DIR/in.log], prospector.scanner.check_interval: 100ms, backoff: {init: 50ms, max: 50ms}}
queue.mem.flush.timeout: 50ms
output.`+output+`: {hosts: ["127.0.0.1:PORT"], timeout: 1s, backoff: {init: 100ms, max: 1s}}
`, "filebeat", "-e", "-c", "DIR/config", "--path.data", "DIR/data"), awkwardLines[:2]...)
		})
	}
}
