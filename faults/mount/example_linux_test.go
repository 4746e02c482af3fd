package mount_test

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/mount"
)

// A shell script replaces a file without syncing it, and then the power fails.
func Example() {
	must := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	dir, err := os.MkdirTemp("", "disk")
	must(err)
	defer os.Remove(dir)
	disk := faults.New(faults.Options{Profile: faults.Ext4, Now: time.Now})
	m, err := mount.Serve(disk, dir, mount.Options{})
	must(err)
	defer m.Close()

	// The child changes directory itself: exec.Cmd.Dir must not be in the mount.
	must(exec.Command("sh", "-c", `cd "$0" && echo 42 >tmp && mv tmp position && sync .`, dir).Run())

	// The script has ended, so there is nothing to kill.
	must(m.PowerLoss(func() {}, func(crash *faults.Crash) *faults.Disk {
		state := crash.Harshest(faults.Limit{States: 1})[0]
		fmt.Println("lost:", state.Lost()[0].Effect)
		return state.Boot(faults.Options{Now: time.Now})
	}))
	position, err := afero.ReadFile(m.Files(), filepath.Join(dir, "position"))
	must(err)
	fmt.Printf("position holds %q\n", position)
}
