// Raftwal opens the log in the current directory with default options. "raftwal N" appends
// N entries of 1 MiB, and exits without Close.
package main

import (
	"log"
	"os"
	"strconv"

	"github.com/hashicorp/raft"
	wal "github.com/hashicorp/raft-wal"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: raftwal N")
	}
	n, err := strconv.Atoi(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	w, err := wal.Open(".")
	if err != nil {
		log.Fatalf("open: %v", err)
	}
	last, err := w.LastIndex()
	for i := 1; i <= n && err == nil; i++ {
		err = w.StoreLog(&raft.Log{Index: last + uint64(i), Term: 1, Data: make([]byte, 1<<20)})
	}
	if err != nil {
		log.Fatalf("append: %v", err)
	}
}
