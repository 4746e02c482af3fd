// Command nxadm-tail follows the named files with github.com/nxadm/tail, and
// prints their lines. It adds nothing to the library: no glob and no checkpoint.
package main

import (
	"flag"
	"fmt"
	"log"
	"runtime/debug"
	"sync"
	"time"

	"github.com/nxadm/tail"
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
			for err := follow(name, config); err != nil; err = follow(name, config) {
				log.Printf("following %s: %v", name, err)
				time.Sleep(time.Second)
			}
		})
	}
	followers.Wait()
}

func follow(name string, config tail.Config) error {
	file, err := tail.TailFile(name, config)
	if err != nil {
		return err
	}
	for line := range file.Lines {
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
