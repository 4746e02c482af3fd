package broker

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/internal/varint"
)

// Errors wrap these, both from a Broker and through a Client.
var (
	// ErrInvalid is a request that the broker will refuse however often it is made.
	ErrInvalid = errors.New("invalid request")
	// ErrOutOfRange is an offset that retention has dropped or that lies past the end.
	ErrOutOfRange = errors.New("offset out of range")
	// ErrDamaged is stored data that is wrong or missing.
	ErrDamaged = errors.New("damaged data")
)

var (
	// ErrLocked means that another broker has the directory.
	ErrLocked = durable.ErrLocked
	// ErrClosed is returned by a Broker that has been closed.
	ErrClosed = errors.New("the broker is closed")
)

// A Broker is safe for concurrent use.
type Broker struct {
	store *store
	lock  io.Closer

	mu     sync.Mutex
	closed bool
	topics map[string]*topic
}

// A store is what the topics and partitions of one Broker share.
type store struct {
	Options
	fs       afero.Fs
	counters counters
}

// A Topic is a name and its number of partitions, which is zero if the topic
// could not be opened.
type Topic struct {
	Name       string
	Partitions int
}

// Open recovers the topics in options.Dir. A topic or partition that it cannot
// open is no error here: each call that needs it tries again, and reports.
func Open(fs afero.Fs, options Options) (*Broker, error) {
	if err := options.Validate(); err != nil {
		return nil, fmt.Errorf("open broker: %w", err)
	}
	options.Topics = maps.Clone(options.Topics)
	options.MaxTopics = cmp.Or(options.MaxTopics, DefaultMaxTopics)
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.Rand == nil {
		options.Rand = rand.Reader
	} else {
		options.Rand = &sharedReader{source: options.Rand}
	}
	b := &Broker{store: &store{Options: options, fs: fs}, topics: map[string]*topic{}}
	if err := b.recover(); err != nil {
		return nil, fmt.Errorf("open broker in %s: %w", options.Dir, err)
	}
	return b, nil
}

func (b *Broker) recover() (err error) {
	s := b.store
	// Opening a partition syncs the whole path to it.
	if err := s.fs.MkdirAll(filepath.Join(s.Dir, topicsName), 0o750); err != nil {
		return err
	}
	if b.lock, err = durable.Lock(s.fs, filepath.Join(s.Dir, lockName)); err != nil {
		return err
	}
	names, err := durable.Names(s.fs, filepath.Join(s.Dir, topicsName))
	if err != nil {
		return errors.Join(err, b.lock.Close())
	}
	for _, name := range names {
		if CheckTopic(name) == nil {
			b.topics[name] = newTopic(s, name)
			if _, err := b.topics[name].open(); err != nil {
				s.Logger.Error("a topic is unavailable", "topic", name, "error", err)
			}
		}
	}
	return nil
}

// Produce gives offsets to a batch, creating its topic if need be, and returns
// the one to pass to Wait. That is the offset of the first record, unless from
// has sent some of the records before:
//
//   - For a repeat of one of its last five batches, it is what that batch got.
//   - For any other batch with new records, it is that of the first new one.
//   - For any other batch without, it is what the producer's last batch got.
//
// The records are copied. After an error, the batch has not been taken.
func (b *Broker) Produce(topic string, partition int, from Producer, records [][]byte) (first uint64, err error) {
	defer annotate(&err, "produce to", topic, partition)
	if err := checkBatch(from, records, b.store.forTopic(topic).MaxRecordBytes); err != nil {
		return 0, err
	}
	p, err := b.find(topic, partition, true)
	if err != nil {
		return 0, err
	}
	return p.produce(from, records)
}

// Wait returns nil once the batch for which Produce returned offset is
// acknowledged. One waiter commits for all. A batch with a record that was sent
// before is acknowledged only when durable, whatever the topic's sync policy.
// After an error the batch may or may not be stored, and can be sent again.
func (b *Broker) Wait(topic string, partition int, offset uint64) (err error) {
	defer annotate(&err, "commit to", topic, partition)
	p, err := b.find(topic, partition, false)
	if p == nil {
		return cmp.Or(err, fmt.Errorf("%w: the topic does not exist", ErrInvalid))
	}
	return p.wait(offset)
}

// Fetch returns durable records from an offset on: as many as fit in maxBytes,
// but at least one unless from is the end. An empty record counts as one byte.
// A topic that does not exist yet reads as an empty one.
//
// first is from, except that with ErrOutOfRange it is the oldest offset. With any
// other error, records holds those that came before the trouble, and a *GapError
// says where they go on.
func (b *Broker) Fetch(topic string, partition int, from uint64, maxBytes int) (first uint64, records [][]byte, err error) {
	var c cursor
	defer c.release()
	first, list, err := b.fetch(topic, partition, from, maxBytes, &c)
	return first, varint.NewReader(bytes.Clone(list.encoded)).AppendBytes(nil, list.count), err
}

func (b *Broker) fetch(topic string, partition int, from uint64, maxBytes int, c *cursor) (first uint64, records recordList, err error) {
	defer annotate(&err, "fetch from", topic, partition)
	p, err := b.find(topic, partition, false)
	switch {
	case err != nil:
		return from, recordList{}, err
	case p == nil:
		return 0, recordList{}, checkRange(from, 0, 0)
	}
	return p.fetch(from, maxBytes, c)
}

// Offsets returns the offset of the oldest record and the one after the newest
// durable record. Both are zero for a topic that does not exist yet.
func (b *Broker) Offsets(topic string, partition int) (first, next uint64, err error) {
	defer annotate(&err, "get the offsets of", topic, partition)
	p, err := b.find(topic, partition, false)
	if p == nil {
		return 0, 0, err
	}
	log, err := p.readable()
	if err != nil {
		return 0, 0, err
	}
	first, next = log.Bounds()
	return first, next, nil
}

// Topics lists the topics by name.
func (b *Broker) Topics() []Topic {
	var list []Topic
	for _, t := range b.sortedTopics() {
		list = append(list, Topic{Name: t.name, Partitions: len(t.opened())})
	}
	return list
}

// Maintain does what time calls for: it syncs by interval, finishes old segments,
// applies retention and reopens partitions that have failed. It visits every
// partition whatever becomes of the others, and returns all their errors.
func (b *Broker) Maintain() error {
	b.mu.Lock()
	closed := b.closed
	b.mu.Unlock()
	if closed {
		return ErrClosed
	}
	var errs []error
	for _, t := range b.sortedTopics() {
		for i, p := range t.opened() {
			err := p.maintain()
			annotate(&err, "maintain", t.name, i)
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// Close makes every batch durable and releases the directory.
func (b *Broker) Close() error {
	b.mu.Lock()
	closed := b.closed
	b.closed = true
	b.mu.Unlock()
	if closed {
		return ErrClosed
	}
	var errs []error
	for _, t := range b.sortedTopics() {
		errs = append(errs, t.close())
	}
	return errors.Join(append(errs, b.lock.Close())...)
}

// find returns nil and no error for a partition that Produce would create.
func (b *Broker) find(name string, index int, create bool) (*partition, error) {
	t, err := b.topic(name, index, create)
	if t == nil {
		return nil, err
	}
	partitions, err := t.open()
	if err == nil {
		err = checkPartition(index, len(partitions))
	}
	if err != nil {
		return nil, err
	}
	return partitions[index], nil
}

func (b *Broker) topic(name string, index int, create bool) (*topic, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil, ErrClosed
	}
	if t := b.topics[name]; t != nil {
		return t, nil
	}
	if err := cmp.Or(CheckTopic(name), checkPartition(index, b.store.forTopic(name).Partitions)); err != nil || !create {
		return nil, err
	}
	if len(b.topics) >= b.store.MaxTopics {
		return nil, fmt.Errorf("%w: the broker has its limit of %d topics", ErrInvalid, b.store.MaxTopics)
	}
	b.topics[name] = newTopic(b.store, name)
	return b.topics[name], nil
}

func (b *Broker) sortedTopics() []*topic {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.SortedFunc(maps.Values(b.topics), func(x, y *topic) int { return cmp.Compare(x.name, y.name) })
}

func checkPartition(index, count int) error {
	if index < 0 || index >= count {
		return fmt.Errorf("%w: the topic's partitions are 0 to %d", ErrInvalid, count-1)
	}
	return nil
}

func checkBatch(from Producer, records [][]byte, maxRecordBytes int) error {
	switch {
	case len(records) == 0 || len(records) > MaxBatchRecords:
		return fmt.Errorf("%w: a batch has 1 to %d records, not %d", ErrInvalid, MaxBatchRecords, len(records))
	case len(from.ID) > maxProducerIDBytes:
		return fmt.Errorf("%w: a producer's ID has at most %d bytes, not %d", ErrInvalid, maxProducerIDBytes, len(from.ID))
	case from.Sequence+uint64(len(records)) < from.Sequence:
		return fmt.Errorf("%w: the sequence numbers overflow", ErrInvalid)
	}
	for _, record := range records {
		if len(record) > maxRecordBytes {
			return fmt.Errorf("%w: a record of %d bytes is over the topic's limit of %d", ErrInvalid, len(record), maxRecordBytes)
		}
	}
	return nil
}

func annotate(err *error, doing, topic string, partition int) {
	if *err != nil {
		*err = fmt.Errorf("%s %.*s/%d: %w", doing, maxTopicBytes, topic, partition, *err)
	}
}

// A sharedReader lets partitions roll at once with a source that is not safe for that.
type sharedReader struct {
	mu     sync.Mutex
	source io.Reader
}

func (r *sharedReader) Read(into []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.source.Read(into)
}
