// Command nxadm-tail follows the named files with github.com/nxadm/tail, and
// prints their lines. It adds nothing to the library: no glob and no checkpoint.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"github.com/nxadm/tail"
	"github.com/nxadm/tail/watch"
)

func main() {
	// The library's README starts from these two.
	config := tail.Config{Follow: true, ReOpen: true}
	flag.BoolVar(&config.CompleteLines, "complete-lines", false, "hold a line back until its LF is written")
	flag.BoolVar(&config.Poll, "poll", false, "poll in place of inotify")
	printVersion := flag.Bool("version", false, "print the library's version")
	flag.Parse()
	if *printVersion {
		fmt.Println("nxadm/tail", version())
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
	// read is the file that the last line came from, and next is where that line ended.
	read os.FileInfo
	next tail.SeekInfo
}

func (f *follower) follow() error {
	config := f.config
	if now, err := os.Stat(f.name); err == nil && os.SameFile(now, f.read) && now.Size() >= f.next.Offset {
		config.Location = new(f.next)
	}
	file, err := tail.TailFile(f.name, config)
	if err != nil {
		return err
	}
	for line := range file.Lines {
		if f.next = line.SeekInfo; line.Num == 1 {
			// The library has opened the name anew. If it is gone, there is nothing to resume.
			f.read, _ = os.Stat(f.name)
		}
		// One write for each line, and writes to one file do not interleave.
		if _, err := fmt.Println(line.Text); err != nil {
			return err
		}
	}
	return file.Wait()
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "github.com/nxadm/tail" {
				return module.Version
			}
		}
	}
	return "unknown"
}
