// Command nxadm-tail follows the named files with github.com/nxadm/tail, and
// prints their lines. It adds nothing to the library: no glob and no checkpoint.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	"github.com/nxadm/tail"
	"github.com/nxadm/tail/watch"

	"github.com/shipwreck/shipwreck/bench/peers/internal/modules"
)

func main() {
	// The library's README starts from these two.
	config := tail.Config{Follow: true, ReOpen: true}
	flag.BoolVar(&config.CompleteLines, "complete-lines", false, "hold a line back until its LF is written")
	flag.BoolVar(&config.Poll, "poll", false, "poll in place of inotify")
	printVersion := flag.Bool("version", false, "print the library's version")
	flag.Parse()
	if *printVersion {
		fmt.Println("nxadm/tail", cmp.Or(modules.Version("github.com/nxadm/tail"), "unknown"))
		return
	}
	if flag.NArg() == 0 {
		log.Fatal("name at least one file")
	}
	var followers sync.WaitGroup
	for _, name := range flag.Args() {
		followers.Go(func() {
			// The library hands an error to its caller, and to give up then would be our fault.
			f := follower{name: name, config: config}
			for err := f.follow(); err != nil; err = f.follow() {
				log.Printf("following %s: %v", name, err)
				time.Sleep(watch.POLL_DURATION)
			}
		})
	}
	followers.Wait()
}

// A follower goes on after an error where the library left off, so that it adds no repeats of its own.
type follower struct {
	name   string
	config tail.Config
	last   *tail.Line
}

// canResume reports whether the name still has the last line where it was. The library
// does not say which file a line came from, and the name may have had another by then.
func (f *follower) canResume() bool {
	file, err := os.Open(f.name)
	if err != nil {
		return false
	}
	defer file.Close()
	want := f.last.Text + "\n"
	got := make([]byte, len(want))
	_, err = file.ReadAt(got, f.last.SeekInfo.Offset-int64(len(want)))
	return err == nil && string(got) == want
}

func (f *follower) follow() error {
	config := f.config
	if f.last != nil && f.canResume() {
		config.Location = &f.last.SeekInfo
	}
	file, err := tail.TailFile(f.name, config)
	if err != nil {
		return err
	}
	for line := range file.Lines {
		f.last = line
		// One write for each line, and writes to one file do not interleave.
		if _, err := fmt.Println(line.Text); err != nil {
			return err
		}
	}
	return file.Wait()
}
