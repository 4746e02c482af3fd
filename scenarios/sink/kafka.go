package sink

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// The sink is a Kafka cluster of one broker, as far as a producer can tell. Its messages are
//
//	request   LENGTH(4) KIND(2) VERSION(2) CORRELATION(4) CLIENT TAGS? BODY
//	answer    LENGTH(4) CORRELATION(4) TAGS? BODY
//
// The later versions of each kind are "flexible": they have the tags, and varints for lengths.
// A client may send ahead of its answers, which come in the order of the requests.
//
// kfake is not used: it does not tell whether an answer was written, and keeps every record.
const (
	kafkaHeadBytes = 12
	kafkaBroker    = 1
	// maxKafkaQuestionBytes bounds a request that holds no records, which kmsg reads into many times its size.
	maxKafkaQuestionBytes = readSize
)

// The error codes that the sink answers with.
const (
	kafkaUnknownError       = -1
	kafkaNotLeader          = 6
	kafkaTimedOut           = 7
	kafkaTooLarge           = 10
	kafkaNotEnoughReplicas  = 19
	kafkaNotAuthorized      = 29
	kafkaUnsupportedVersion = 35
	kafkaOutOfOrder         = 45
	kafkaOldEpoch           = 47
	kafkaStorageError       = 56
	kafkaUnknownTopicID     = 100
)

// kafkaVersions has the latest version of each kind of request that the sink announces. From the
// next, Produce names topics by their ids. Fetch and FindCoordinator are not served, but librdkafka
// infers from them that a broker takes record batches, lz4 and zstd.
var kafkaVersions = map[kmsg.Key]int16{
	kmsg.Produce: 12, kmsg.Metadata: 13, kmsg.ApiVersions: 4, kmsg.InitProducerID: 5,
	kmsg.Fetch: 11, kmsg.FindCoordinator: 2,
}

type kafkaRequest struct {
	kind        kmsg.Key
	version     int16
	correlation uint32
	// rest begins at the client's name, and lies in the connection's message.
	rest []byte
}

func serveKafka(c *conn) error {
	for {
		r, err := readKafkaRequest(c)
		if err != nil {
			return err
		}
		if err := handleKafka(c, r); err != nil {
			return fmt.Errorf("reading Kafka's %s request: %w", r.kind.Name(), err)
		}
	}
}

// readKafkaRequest judges the head first, since a sender of something else may never fill the length.
func readKafkaRequest(c *conn) (r kafkaRequest, err error) {
	head, err := c.in.Peek(kafkaHeadBytes)
	if err != nil {
		return r, err
	}
	in := kafkaReader{rest: head}
	size := uint64(uint32(in.int32()))
	r.kind, r.version, r.correlation = kmsg.Key(in.int16()), in.int16(), uint32(in.int32())
	const counted, implausible = kafkaHeadBytes - 4, 1 << 8
	switch {
	case size < counted || uint16(r.kind) >= implausible || uint16(r.version) >= implausible || r.kind != kmsg.Produce && size > maxMessageBytes:
		return r, unusableError{fmt.Errorf("this is not a Kafka request: %q", head)}
	case r.kind != kmsg.Produce && size > maxKafkaQuestionBytes:
		return r, unusableError{fmt.Errorf("a Kafka request without records is larger than %d KiB", maxKafkaQuestionBytes>>10)}
	}
	_, _ = c.in.Discard(kafkaHeadBytes) // It is in the buffer.
	c.message, err = appendNext(c.message, c.in, size-counted)
	r.rest = c.message
	return r, err
}

// body passes over the rest of the header, and gives the request its version.
func (r kafkaRequest) body(request kmsg.Request) *kafkaReader {
	request.SetVersion(r.version)
	// The client's name has the old form of length in every version.
	in := &kafkaReader{rest: r.rest}
	in.text()
	in.flexible = request.IsFlexible()
	in.skipTags()
	return in
}

func (r kafkaRequest) decode(request kmsg.Request) error {
	in := r.body(request)
	return cmp.Or(in.err(), request.ReadFrom(in.rest))
}

func (r kafkaRequest) encode(answer kmsg.Response) []byte {
	answer.SetVersion(r.version)
	out := binary.BigEndian.AppendUint32(make([]byte, 4, 128), r.correlation)
	// A client reads the answer to ApiVersions before it knows whether the broker has tags.
	if answer.IsFlexible() && r.kind != kmsg.ApiVersions {
		out = append(out, 0)
	}
	out = answer.AppendTo(out)
	binary.BigEndian.PutUint32(out, uint32(len(out)-4))
	return out
}

func handleKafka(c *conn, r kafkaRequest) (err error) {
	var answer kmsg.Response
	switch latest, announced := kafkaVersions[r.kind]; {
	case r.kind == kmsg.ApiVersions && r.version > latest:
		// Any client can read the first version, and finds in it which one to ask with.
		r.version, answer = 0, listKafkaVersions(kafkaUnsupportedVersion)
	case announced && r.version > latest:
		err = unusableError{fmt.Errorf("its version is %d, and the sink's latest is %d", r.version, latest)}
	case r.kind == kmsg.Produce:
		return produce(c, r)
	case r.kind == kmsg.ApiVersions:
		answer, err = listKafkaVersions(0), r.decode(kmsg.NewPtrApiVersionsRequest())
	case r.kind == kmsg.Metadata:
		answer, err = describeKafka(c.server, r)
	case r.kind == kmsg.InitProducerID:
		answer, err = nameProducer(c.server, r)
	default:
		err = errNotAProducer
	}
	if err != nil {
		return err
	}
	return c.deliver(r.encode(answer))
}

func listKafkaVersions(code int16) kmsg.Response {
	answer := kmsg.NewPtrApiVersionsResponse()
	answer.ErrorCode = code
	for _, kind := range slices.Sorted(maps.Keys(kafkaVersions)) {
		// As a broker does, it announces versions of Produce that it refuses: librdkafka would not compress otherwise.
		answer.ApiKeys = append(answer.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: kind.Int16(), MaxVersion: kafkaVersions[kind]})
	}
	return answer
}

func describeKafka(s *server, r kafkaRequest) (kmsg.Response, error) {
	request, answer := kmsg.NewPtrMetadataRequest(), kmsg.NewPtrMetadataResponse()
	if err := r.decode(request); err != nil {
		return nil, err
	}
	address := s.options.Address
	if address == "" {
		address = net.JoinHostPort("127.0.0.1", strconv.Itoa(s.Port()))
	}
	host, port, err := splitAddress(address)
	if err != nil {
		return nil, unusableError{err}
	}
	answer.Brokers = []kmsg.MetadataResponseBroker{{NodeID: kafkaBroker, Host: host, Port: int32(port)}}
	answer.ClusterID, answer.ControllerID = new("shipwreck"), kafkaBroker
	// The first version asks for all topics with an empty list, and the others with a null one.
	if request.Topics == nil || r.version == 0 && len(request.Topics) == 0 {
		for _, name := range s.topics.names() {
			answer.Topics = append(answer.Topics, describeTopic(name))
		}
	}
	for _, asked := range request.Topics {
		if asked.Topic == nil || *asked.Topic == "" && asked.TopicID != [16]byte{} {
			answer.Topics = append(answer.Topics, describeTopicByID(s, asked.TopicID))
			continue
		}
		if err := s.topics.create(*asked.Topic); err != nil {
			return nil, err
		}
		answer.Topics = append(answer.Topics, describeTopic(*asked.Topic))
	}
	return answer, nil
}

// describeTopic gives it one partition, since Kafka keeps order only within one.
func describeTopic(name string) kmsg.MetadataResponseTopic {
	topic, only := kmsg.NewMetadataResponseTopic(), []int32{kafkaBroker}
	topic.Topic, topic.TopicID = &name, topicID(name)
	topic.Partitions = []kmsg.MetadataResponseTopicPartition{{Leader: kafkaBroker, Replicas: only, ISR: only}}
	return topic
}

func describeTopicByID(s *server, id [16]byte) kmsg.MetadataResponseTopic {
	if name, known := s.topics.named(id); known {
		return describeTopic(name)
	}
	topic := kmsg.NewMetadataResponseTopic()
	topic.ErrorCode, topic.TopicID = kafkaUnknownTopicID, id
	return topic
}

// topicID is the same in every sink, so that none looks like a topic that was deleted and made again.
func topicID(name string) [16]byte {
	sum := sha256.Sum256([]byte(name))
	return [16]byte(sum[:])
}

// nameProducer gives a new id even to a producer that has one, as a broker does outside transactions.
func nameProducer(s *server, r kafkaRequest) (kmsg.Response, error) {
	request, answer := kmsg.NewPtrInitProducerIDRequest(), kmsg.NewPtrInitProducerIDResponse()
	if err := r.decode(request); err != nil {
		return nil, err
	}
	if request.TransactionalID != nil {
		return nil, errNotAProducer
	}
	answer.ProducerID, answer.ProducerEpoch = s.topics.newProducerID(), 0
	return answer, nil
}

func splitAddress(address string) (host string, port uint64, err error) {
	host, number, err := net.SplitHostPort(address)
	if err == nil {
		port, err = strconv.ParseUint(number, 10, 16)
	}
	if err != nil {
		return "", 0, fmt.Errorf("the sink's address %q is not host:port", address)
	}
	return host, port, nil
}
