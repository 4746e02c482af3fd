package driver_test

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/driver"
)

const timeout = 20 * time.Second

// connect runs a driver on pipes, whose output ends when it returns.
func connect(t *testing.T, serve func(requests io.Reader, answers io.Writer)) *driver.Client {
	t.Helper()
	requests, toDriver := io.Pipe()
	fromDriver, answers := io.Pipe()
	client := driver.NewClient(toDriver, &driver.AnswerLimit{}, timeout)
	var running sync.WaitGroup
	running.Go(func() { client.Listen(fromDriver) })
	running.Go(func() {
		serve(requests, answers)
		answers.Close()
	})
	t.Cleanup(func() {
		toDriver.Close()
		fromDriver.Close()
		running.Wait()
	})
	return client
}

// memoryLog holds back an append of "slow" until release is closed.
type memoryLog struct {
	mu      sync.Mutex
	records [][]byte
	release chan struct{}
	closed  bool
}

func (l *memoryLog) Append(records [][]byte) (uint64, error) {
	if string(records[0]) == "slow" {
		<-l.release
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.records = append(l.records, records...)
	return uint64(len(l.records) - len(records)), nil
}

func (l *memoryLog) Read(from uint64) (offsets []uint64, records [][]byte, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := from; i < uint64(len(l.records)); i++ {
		if string(l.records[i]) == "damaged" {
			return offsets, records, errors.New("bad checksum")
		}
		offsets, records = append(offsets, i), append(records, l.records[i])
	}
	return offsets, records, nil
}

func (l *memoryLog) Trim(uint64) error { return errors.New("two\nlines") }

func (l *memoryLog) Close() error {
	l.closed = true
	return nil
}

func (l *memoryLog) open() (driver.Log, error) { return l, nil }

func served(t *testing.T, log *memoryLog) *driver.Client {
	t.Helper()
	client := connect(t, func(requests io.Reader, answers io.Writer) {
		assert.NoError(t, driver.Serve(requests, answers, log.open))
	})
	require.NoError(t, client.Open())
	return client
}

func TestRecordsKeepEveryByte(t *testing.T) {
	log := &memoryLog{}
	client := served(t, log)
	batch := [][]byte{[]byte("first"), {}, {0, '\n', ' ', 0xff, '\r'}, []byte(strings.Repeat("long", 2<<20))}
	_, err := client.Append(batch)
	require.NoError(t, err)
	offset, err := client.Append([][]byte{[]byte("damaged")})
	require.NoError(t, err)
	assert.EqualValues(t, 4, offset)

	offsets, records, err := client.Read(1)
	require.EqualError(t, err, "read: bad checksum")
	assert.Equal(t, []uint64{1, 2, 3}, offsets)
	assert.Equal(t, batch[1:], records)
	require.EqualError(t, client.Trim(1), "trim: two lines")
	require.NoError(t, client.Close())
	assert.True(t, log.closed)
	assert.Nil(t, client.ProtocolError())
}

func TestAnswersMayOvertake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := &memoryLog{release: make(chan struct{})}
		client, slow := served(t, log), make(chan uint64)
		go func() {
			offset, err := client.Append([][]byte{[]byte("slow")})
			assert.NoError(t, err)
			slow <- offset
		}()
		// A driver that keeps answering others is busy, and does not hang.
		for want := range uint64(3) {
			time.Sleep(timeout - time.Second)
			offset, err := client.Append([][]byte{[]byte("quick")})
			require.NoError(t, err)
			assert.Equal(t, want, offset)
		}
		close(log.release)
		assert.EqualValues(t, 3, <-slow)
	})
}

// scripted writes first, then reply to the first request, and again without end.
func scripted(first, reply, again string) func(io.Reader, io.Writer) {
	return func(requests io.Reader, answers io.Writer) {
		r := bufio.NewReader(requests)
		_, _ = io.WriteString(answers, first)
		_, _ = r.ReadString('\n')
		_, err := io.WriteString(answers, reply)
		for again != "" && err == nil {
			_, err = io.WriteString(answers, again)
		}
		_, _ = io.Copy(io.Discard, r)
	}
}

func TestProtocolErrorsSayWhatIsWrong(t *testing.T) {
	const hello = "shipwreck-log 1\n"
	read := func(c *driver.Client) error {
		_, _, err := c.Read(0)
		return err
	}
	add := func(c *driver.Client) error {
		_, err := c.Append([][]byte{{1}})
		return err
	}
	for _, c := range []struct {
		first, reply, again string
		call                func(*driver.Client) error
		want                string
	}{
		{"", "", "", read, `gave no first line, "shipwreck-log 1", within 20s`},
		{"starting up\n", "", "", read, `began with "starting up", and not "shipwreck-log 1"; anything else belongs on standard error`},
		{"shipwreck-log 2\n", "", "", read, `speaks version "2"`},
		{hello, "1 ok", "", read, "gave no answer to request 1 (read) within 20s"},
		{hello, "\n", "", read, "an answer is a request's id"},
		{hello, "INFO opened\n", "", read, "belongs on standard error"},
		{hello, "1 done\n", "", read, "ok, record or error"},
		{hello, "2 ok\n", "", read, "no request with that id"},
		{hello, "1 ok 5\n", "", read, "nothing after ok"},
		{hello, "1 ok\n", "", add, "ok and the offset"},
		{hello, "1 ok -1\n", "", add, `"-1" is not an offset`},
		{hello, "1 record 0 x00\n", "", add, "only a read"},
		{hello, "1 record 0\n", "", read, "ID record OFFSET xHEX"},
		{hello, "1 record 0 6869\n", "", read, `"6869" is not a record`},
		{hello, "1 record 0 x686\n", "", read, `"x686" is not a record`},
		{hello, "", strings.Repeat("1 record 0 x\n", 1000), read, "floods its output"},
		{hello, "", strings.Repeat("y", 1<<16), read, "floods its output with one line"},
	} {
		t.Run(c.want, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client := connect(t, scripted(c.first, c.reply, c.again))
				require.ErrorContains(t, c.call(client), c.want)
				require.ErrorContains(t, client.ProtocolError(), c.want)
				require.ErrorIs(t, client.Close(), client.ProtocolError())
			})
		})
	}
}

func TestLooseSpellingIsAccepted(t *testing.T) {
	_, records, err := connect(t, scripted("shipwreck-log 1\r\n", "1  record\t3 x4A \r\n1 ok \r\n", "")).Read(0)
	require.NoError(t, err)
	assert.Equal(t, [][]byte{[]byte("J")}, records)
}

// Half a line could read as an acknowledgement at another offset.
func TestAKillInMidLineIsNoAnswer(t *testing.T) {
	client := connect(t, func(requests io.Reader, answers io.Writer) {
		_, _ = bufio.NewReader(requests).ReadString('\n')
		_, _ = io.WriteString(answers, "shipwreck-log 1\n1 ok 1")
	})
	_, err := client.Append([][]byte{{1}})
	require.ErrorIs(t, err, driver.ErrEnded)
	assert.Nil(t, client.ProtocolError())
}

func TestServeNamesABadRequest(t *testing.T) {
	for requests, want := range map[string]string{
		"open":                  `line 1 of the requests: "open" is not an id`,
		"1 read 0":              "the log is not open",
		"1 open\n\n2":           "line 3 of the requests: a request to an open log",
		"1 open\n2 open":        "a request to an open log",
		"1 open\n2 append":      "a request to an open log",
		"1 open\n2 append hi":   `"hi" is not a record`,
		"1 open\n2 trim twelve": `"twelve" is not an offset`,
	} {
		log := &memoryLog{}
		require.ErrorContains(t, driver.Serve(strings.NewReader(requests), io.Discard, log.open), want)
		assert.Equal(t, strings.HasPrefix(requests, "1 open"), log.closed, requests)
	}
}

func TestServeOffersToReopenOnlyToACallerThatKnowsOfIt(t *testing.T) {
	for options, want := range map[string]bool{"": false, "other " + driver.Options: true} {
		t.Setenv(driver.OptionsVariable, options)
		client := served(t, &memoryLog{})
		assert.Equal(t, want, client.Reopens())
		_, _, err := client.Read(0)
		require.NoError(t, errors.Join(err, client.Close(), client.Open()))
		answered, more := client.Answered()
		assert.Equal(t, 1, answered)
		assert.True(t, more)
	}
}

// sliceEntries hold "own" where a library's caller has written an entry for itself.
type sliceEntries struct {
	dropped uint64
	held    [][]byte
}

func (e *sliceEntries) FirstIndex() (uint64, error) {
	return min(e.dropped+1, uint64(len(e.held))), nil
}
func (e *sliceEntries) LastIndex() (uint64, error) { return uint64(len(e.held)), nil }
func (*sliceEntries) Close() error                 { return nil }

func (e *sliceEntries) Get(index uint64) ([]byte, error) {
	if string(e.held[index-1]) == "own" {
		return nil, driver.ErrNoRecord
	}
	return e.held[index-1], nil
}

func (e *sliceEntries) Store(_ uint64, records [][]byte) error {
	e.held = append(e.held, records...)
	return nil
}

func (e *sliceEntries) Drop(_, end uint64) error {
	e.dropped = end - 1
	return nil
}

func TestIndexedNumbersFromOneAndKeepsTheLastEntry(t *testing.T) {
	log := driver.Indexed(&sliceEntries{})
	offsetsFrom := func(from uint64) []uint64 {
		offsets, _, err := log.Read(from)
		require.NoError(t, err)
		return offsets
	}
	require.NoError(t, log.Trim(5))
	assert.Empty(t, offsetsFrom(0))
	first, err := log.Append([][]byte{[]byte("a"), []byte("own"), []byte("b"), []byte("c")})
	require.NoError(t, err)
	assert.EqualValues(t, 1, first)
	assert.Equal(t, []uint64{1, 3, 4}, offsetsFrom(0))
	assert.Equal(t, []uint64{4}, offsetsFrom(4))
	require.NoError(t, log.Trim(99))
	assert.Equal(t, []uint64{4}, offsetsFrom(0))
}

type unevenLog struct{ memoryLog }

func (*unevenLog) Read(uint64) ([]uint64, [][]byte, error) { return nil, [][]byte{{1}}, nil }

func TestRecordsWithoutOffsetsAreTheDriversMistake(t *testing.T) {
	client := connect(t, func(requests io.Reader, answers io.Writer) {
		_ = driver.Serve(requests, answers, func() (driver.Log, error) { return &unevenLog{}, nil })
	})
	require.NoError(t, client.Open())
	_, _, err := client.Read(0)
	require.ErrorContains(t, err, "0 offsets for 1 records")
	assert.NotNil(t, client.ProtocolError())
}
