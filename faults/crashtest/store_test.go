package crashtest_test

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/shipwreck/shipwreck/faults/crashtest"
)

// A journal is a small store: lines with checksums in one file, whose torn tail is cut when
// it is opened.
type journal struct {
	mu      sync.Mutex
	file    *os.File
	records []string
}

func journalLine(record string) string {
	return fmt.Sprintf("%08x %s\n", crc32.ChecksumIEEE([]byte(record)), record)
}

func openJournal(dir string) (*journal, error) {
	name := filepath.Join(dir, "journal")
	data, err := os.ReadFile(name)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	j, whole := new(journal), 0
	for line := range strings.Lines(string(data)) {
		_, record, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if line != journalLine(record) {
			break
		}
		j.records, whole = append(j.records, record), whole+len(line)
	}
	if j.file, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644); err != nil {
		return nil, err
	}
	if whole < len(data) {
		if err := j.file.Truncate(int64(whole)); err != nil {
			return nil, errors.Join(err, j.file.Close())
		}
	}
	return j, nil
}

func (j *journal) add(record string, sync bool) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, err := j.file.WriteString(journalLine(record)); err != nil || !sync {
		return err
	}
	return j.file.Sync()
}

// journalTest adds records, and syncs each but the one of number unsynced.
func journalTest(records, size, unsynced int) crashtest.Test {
	return crashtest.Test{
		Workload: func(dir string, ack func(string)) error {
			j, err := openJournal(dir)
			if err != nil {
				return err
			}
			defer j.file.Close()
			for i := range records {
				record := fmt.Sprintf("record-%d%s", i, strings.Repeat(".", size))
				if err := j.add(record, i != unsynced); err != nil {
					return err
				}
				ack(record)
			}
			return nil
		},
		Check:   checkJournal,
		Options: crashtest.Options{States: 60},
	}
}

func soundJournal() crashtest.Test { return journalTest(3, 0, -1) }

// lossyJournal does not sync "record-1".
func lossyJournal() crashtest.Test { return journalTest(3, 0, 1) }

func checkJournal(dir string, acked []string) error {
	j, err := openJournal(dir)
	if err != nil {
		return err
	}
	defer j.file.Close()
	for _, record := range acked {
		if !slices.Contains(j.records, record) {
			return fmt.Errorf("%s is lost", record)
		}
	}
	return nil
}
