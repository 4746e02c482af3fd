// Dque opens the queue "q" in safe mode, and takes each argument as a step: "put" adds an
// item, "get" takes one, and "size" prints how many there are.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"

	"github.com/joncrlsn/dque"
)

type item struct{ Text string }

func main() {
	runtime.LockOSThread() // strace counts the calls of each thread apart.
	q, err := dque.NewOrOpen("q", ".", 50, func() any { return &item{} })
	if err != nil {
		log.Fatalf("open: %v", err)
	}
	for _, step := range os.Args[1:] {
		switch step {
		case "put":
			err = q.Enqueue(&item{"message"})
		case "get":
			_, err = q.Dequeue()
		case "size":
			fmt.Println(q.Size())
		default:
			err = os.ErrInvalid
		}
		if err != nil {
			log.Fatalf("%s: %v", step, err)
		}
	}
}
