// Tidwallwal opens the log "log" with default options, and takes each argument as a step. "read"
// prints the first letter of each entry, and "cut" drops the last entry. Any other word is
// repeated 1,000 times and appended. It goes on after a step that fails.
package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"runtime"

	"github.com/tidwall/wal"
)

func main() {
	runtime.LockOSThread() // strace counts the calls of each thread apart.
	w, err := wal.Open("log", nil)
	if err != nil {
		log.Fatalf("open: %v", err)
	}
	for _, step := range os.Args[1:] {
		if err := do(w, step); err != nil {
			log.Printf("%s: %v", step, err)
		}
	}
}

func do(w *wal.Log, step string) error {
	last, err := w.LastIndex()
	if err != nil {
		return err
	}
	switch step {
	case "cut":
		return w.TruncateBack(last - 1)
	case "read":
		for i := range last {
			data, err := w.Read(i + 1)
			if err != nil {
				return err
			}
			fmt.Printf("[%.1s]", data)
		}
		return nil
	}
	return w.Write(last+1, bytes.Repeat([]byte(step), 1000))
}
