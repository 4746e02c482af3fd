package process_test

import (
	"fmt"
	"log"
	"os"

	"github.com/shipwreck/shipwreck/faults/process"
)

func ExampleSupervisor() {
	s, err := process.NewSupervisor(process.SupervisorOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	for _, script := range []string{"exit 3", "sleep 600 &"} {
		p, err := s.Start(process.Command{Path: "/bin/sh", Args: []string{"sh", "-c", script}, Env: os.Environ()}, process.Options{})
		if err != nil {
			fmt.Println(err)
			return
		}
		<-p.LeaderDone()
		exit, _ := p.LeaderExit()
		fmt.Println(exit.Status, exit.Survivors)
		p.Close()
	}
	// Output:
	// exit status 3 false
	// exit status 0 true
}
