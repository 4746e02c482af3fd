package scenarios_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// errRefused is a protocol's own way to say that a line was not taken.
var errRefused = errors.New("refused")

// protocolErrors has for each sink the steps that draw such an error, and a client that sends one line.
var protocolErrors = map[string]struct {
	fault, end string
	send       func(address, line string) error
}{
	"elasticsearch": {"sink partial", "", sendToElasticsearch},
	"kafka":         {"sink down", "sink up", sendToKafka},
	"loki":          {"sink status 507", "sink up", sendToLoki},
	"otlp-grpc":     {"sink status 503", "sink up", sendOverGRPC},
	"splunk-hec":    {"sink status 503", "sink up", sendToSplunk},
	"syslog":        {"sink close", "wait 200ms\nsink up", sendToSyslog},
}

// The test binary is also a shipper of one file: protocol-shipper SINK HEEDS FILE ADDRESS. It sends
// a line again after any error, or unless it HEEDS them, after any but the protocol's own.
func init() {
	if len(os.Args) != 6 || os.Args[1] != "protocol-shipper" {
		return
	}
	send, heeds := protocolErrors[os.Args[2]].send, os.Args[3] == "true"
	for sent := 0; ; time.Sleep(20 * time.Millisecond) {
		data, _ := os.ReadFile(os.Args[4])
		for line := range strings.Lines(string(data[sent : bytes.LastIndexByte(data, '\n')+1])) {
			if err := send(os.Args[5], line[:len(line)-1]); err != nil && (heeds || !errors.Is(err, errRefused)) {
				break
			}
			sent += len(line)
		}
	}
}

func TestAShipperThatIgnoresItsProtocolsErrorsFails(t *testing.T) {
	t.Parallel()
	// The cases only wait, so they do not take turns as parallel tests would.
	var running sync.WaitGroup
	defer running.Wait()
	for sink, p := range protocolErrors {
		for _, heeds := range []bool{true, false} {
			test := func(t *testing.T) {
				t.Helper()
				subj := &subject.Subject{
					Name:   sink,
					Claims: spec.Claims{Delivery: spec.AtLeastOnce, Ordered: true, ScanInterval: 100 * time.Millisecond, RetryInterval: 100 * time.Millisecond},
					Program: &subject.Program{Sink: sink, Command: []string{
						os.Args[0], "protocol-shipper", sink, strconv.FormatBool(heeds), "{{.Logs}}/app.log", "{{.SinkHost}}:{{.SinkPort}}",
					}},
				}
				steps := fmt.Sprintf("write app.log 1\nstart\nawait app.log#1\n%s\nwrite app.log 1\n%s\nwrite app.log 1\nsettle", p.fault, p.end)
				s, err := kinds.Parse(sink, []byte(steps))
				require.NoError(t, err)
				// One run is judged. A verdict would add the control runs, and wait for the loss a second time.
				run, err := program.Case{Script: s, Subject: subj, FailFast: true}.Play(t.Context())
				require.NoError(t, err)
				j := verdict.Judge(verdict.Policy{Checker: check.Delivery, ThirdParty: true, Timed: true}, &run.Run)
				require.Nil(t, j.Inconclusive)
				assert.Equal(t, !heeds, j.Accuses(), j.Violations)
				assert.Equal(t, !heeds, slices.ContainsFunc(j.Violations, func(v verdict.Violation) bool { return v.Clause == spec.NoLoss && v.Claimed() }))
			}
			running.Go(func() { t.Run(fmt.Sprintf("%s/heeds=%t", sink, heeds), test) })
		}
	}
}

func refusedIf(refused bool, err error) error {
	if refused && err == nil {
		return errRefused
	}
	return err
}

func postOnce(client *http.Client, url, kind, body string) (r http.Response, answer []byte, err error) {
	response, err := client.Post(url, kind, strings.NewReader(body))
	if err != nil {
		return r, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	return *response, answer, err
}

func postJSON(url, format, line string) (status int, answer []byte, err error) {
	quoted, _ := json.Marshal(line) // Any string can be.
	r, answer, err := postOnce(http.DefaultClient, url, "application/json", fmt.Sprintf(format, quoted))
	return r.StatusCode, answer, err
}

// sendToElasticsearch calls only a failed item a refusal, so even the careless shipper heeds the status.
func sendToElasticsearch(address, line string) error {
	status, answer, err := postJSON("http://"+address+"/logs/_bulk", `{"create":{}}`+"\n"+`{"message":%s}`+"\n", line)
	if err != nil || status != http.StatusOK {
		return cmp.Or(err, errors.New(http.StatusText(status)))
	}
	var bulk struct{ Errors bool }
	err = json.Unmarshal(answer, &bulk)
	return refusedIf(bulk.Errors, err)
}

func sendToLoki(address, line string) error {
	status, _, err := postJSON("http://"+address+"/loki/api/v1/push", `{"streams":[{"stream":{"job":"a"},"values":[["1",%s]]}]}`, line)
	return refusedIf(status != http.StatusNoContent, err)
}

func sendToSplunk(address, line string) error {
	status, _, err := postJSON("http://"+address+"/services/collector/event", `{"event":%s}`, line)
	return refusedIf(status != http.StatusOK, err)
}

var grpcClient = sync.OnceValue(func() *http.Client {
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	return &http.Client{Transport: transport}
})

func sendOverGRPC(address, line string) error {
	// From the string outwards: the body, the record, its scope and its resource.
	message := []byte(line)
	for _, field := range []protowire.Number{1, 5, 2, 2, 1} {
		message = protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), message)
	}
	r, _, err := postOnce(grpcClient(), "http://"+address+"/opentelemetry.proto.collector.logs.v1.LogsService/Export", "application/grpc",
		string(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))))+string(message))
	return refusedIf(r.Trailer.Get("grpc-status") != "0", err)
}

// sendOnce has a connection for each message, and returns what came back before the sink closed it.
func sendOnce(address string, message []byte) ([]byte, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	_, err = conn.Write(message)
	if err = errors.Join(err, conn.(*net.TCPConn).CloseWrite()); err != nil {
		return nil, err
	}
	return io.ReadAll(conn)
}

// sendToSyslog has no errors but those of its connection.
func sendToSyslog(address, line string) error {
	_, err := sendOnce(address, []byte("<13>1 - host app - - - "+line+"\n"))
	return refusedIf(err != nil, nil)
}

func sendToKafka(address, line string) error {
	record := (&kmsg.Record{Value: []byte(line)}).AppendTo(nil)[1:]
	batch := kmsg.RecordBatch{Magic: 2, NumRecords: 1, ProducerID: -1, Records: append(binary.AppendVarint(nil, int64(len(record))), record...)}
	// The length and the checksum each cover what follows them.
	batch.Length = int32(len(batch.AppendTo(nil)[12:]))
	batch.CRC = int32(crc32.Checksum(batch.AppendTo(nil)[21:], crc32.MakeTable(crc32.Castagnoli)))
	request := &kmsg.ProduceRequest{Version: 8, Acks: -1, Topics: []kmsg.ProduceRequestTopic{
		{Topic: "logs", Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch.AppendTo(nil)}}},
	}}
	message, err := sendOnce(address, kmsg.NewRequestFormatter().AppendRequest(nil, request, 1))
	answer := kmsg.ProduceResponse{Version: request.Version}
	if err = errors.Join(err, answer.ReadFrom(message[min(8, len(message)):])); err != nil {
		return err
	}
	return refusedIf(answer.Topics[0].Partitions[0].ErrorCode != 0, nil)
}
