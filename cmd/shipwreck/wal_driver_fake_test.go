package main

import (
	"bufio"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// The test binary is also the driver of a log of one file: fake-log HABIT+HABIT… STATE NOTES.
// It shares no code with the harness, and ends at any error, which is sound.
func init() {
	if len(os.Args) == 5 && os.Args[1] == "fake-log" {
		firstTime(filepath.Join(os.Args[4], "pid-"+strconv.Itoa(os.Getpid())))
		log := &fakeLog{habits: strings.Split(os.Args[2], "+"), path: filepath.Join(os.Args[3], "log")}
		switch {
		case log.has("opens-once"):
			fmt.Println("shipwreck-log 1")
		case !log.has("never-greets"):
			fmt.Println("shipwreck-log 1 reopens")
		}
		requests := bufio.NewScanner(os.Stdin)
		for requests.Buffer(nil, 1<<20); requests.Scan(); {
			log.answer(strings.Fields(requests.Text()))
		}
		os.Exit(0)
	}
}

// A fakeLog keeps each batch as a line of quoted records that ends in its checksum.
type fakeLog struct {
	habits  []string
	path    string
	file    *os.File
	records []string
	// end is where the next batch goes, and last where the newest began.
	end, last int64
}

func (l *fakeLog) has(habit string) bool { return slices.Contains(l.habits, habit) }

func (l *fakeLog) must(err error) {
	if err != nil {
		panic(err)
	}
}

func sealed(batch string) string {
	return fmt.Sprintf("%s %08x\n", batch, crc32.ChecksumIEEE([]byte(batch)))
}

func (l *fakeLog) answer(words []string) {
	switch id, verb, arguments := words[0], words[1], words[2:]; verb {
	case "open":
		if l.open(); l.has("cuts") {
			fmt.Println(id, "ok cuts")
			return
		}
	case "cut":
		l.cut()
	case "close":
		if l.has("needs-a-local-file") || l.has("leaves-a-local-file") {
			l.must(os.WriteFile("local", []byte("closed"), 0o644))
		}
		if l.has("overwrites-its-start") {
			_, err := l.file.WriteAt([]byte("closed"), 0)
			l.must(err)
		}
		if l.must(l.file.Close()); !l.has("remembers") {
			l.records = nil
		}
	case "append":
		l.append(id, arguments)
		return
	case "read":
		from, _ := strconv.Atoi(arguments[0])
		for i := from; i < len(l.records); i++ {
			record, _ := strconv.Unquote(l.records[i])
			fmt.Printf("%s record %d x%x\n", id, i, record)
		}
	}
	fmt.Println(words[0], "ok")
}

func (l *fakeLog) open() {
	if l.file != nil && l.has("opens-once") {
		// This ends the case as inconclusive.
		os.Exit(0)
	}
	data, _ := os.ReadFile(l.path)
	if _, err := os.Stat("local"); err != nil && l.has("needs-a-local-file") {
		data = nil
	}
	whole := 0
	for line := range strings.Lines(string(data)) {
		batch := line[:max(0, strings.LastIndexByte(line, ' '))]
		if line != sealed(batch) {
			break
		}
		l.records, whole = append(l.records, strings.Split(batch, "\t")...), whole+len(line)
	}
	tail := string(data[whole:])
	switch torn := tail != ""; {
	case tail == "sealed\n":
		panic("the sealed file has no index")
	case l.has("takes-nuls-for-damage") && strings.HasPrefix(tail, `"`) && !strings.Contains(tail, "\n") && strings.HasSuffix(tail, "\x00"):
		// It knows a torn record only by the end of the file.
		panic("checksum mismatch")
	case torn && l.has("panics-at-a-torn-tail"):
		panic("the tail is torn")
	case torn && l.has("prints-at-a-torn-tail"):
		fmt.Println("cutting a torn tail")
	}
	var err error
	l.file, err = os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE, 0o644)
	l.must(err)
	l.must(l.file.Truncate(int64(whole)))
	if l.end = int64(whole); l.has("preallocates") {
		l.must(l.file.Truncate(64 << 10))
	}
	l.must(l.file.Sync())
}

// cut is only ever asked for the last batch, which has one record.
func (l *fakeLog) cut() {
	if l.records = l.records[:len(l.records)-1]; l.has("cuts-only-in-memory") {
		return
	}
	l.end = l.last
	l.must(l.file.Truncate(l.end))
	if l.has("seals-with-no-index") {
		_, err := l.file.WriteAt([]byte("sealed\n"), l.end)
		l.must(err)
	}
	l.must(l.file.Sync())
}

func (l *fakeLog) append(id string, records []string) {
	offset := len(l.records)
	if l.has("reuses-an-offset") && offset == 9 {
		offset--
	}
	for i, word := range records {
		record, err := hex.DecodeString(word[1:])
		l.must(err)
		records[i] = strconv.Quote(string(record))
	}
	n, err := l.file.WriteAt([]byte(sealed(strings.Join(records, "\t"))), l.end)
	l.must(err)
	l.last, l.end = l.end, l.end+int64(n)
	if l.records = append(l.records, records...); l.has("answers-before-its-sync") {
		fmt.Println(id, "ok", offset)
		l.must(l.file.Sync())
		return
	}
	if !l.has("never-syncs") {
		l.must(l.file.Sync())
	}
	fmt.Println(id, "ok", offset)
}
