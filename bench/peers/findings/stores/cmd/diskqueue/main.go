// Diskqueue opens a queue that syncs after each message, and takes each argument as a step:
// "put" adds a message, and "get" waits a second for one. It exits without Close.
package main

import (
	"log"
	"os"
	"time"

	"github.com/nsqio/go-diskqueue"
)

func main() {
	q := diskqueue.New("q", ".", 1<<20, 1, 100, 1, time.Hour, func(diskqueue.LogLevel, string, ...any) {})
	for _, step := range os.Args[1:] {
		switch step {
		case "put":
			if err := q.Put([]byte("hello")); err != nil {
				log.Fatal(err)
			}
			q.Depth() // The queue answers this only once it has synced.
		case "get":
			select {
			case <-q.ReadChan():
			case <-time.After(time.Second):
				log.Fatal("the queue is empty")
			}
		default:
			log.Fatalf("no step is named %q", step)
		}
	}
}
