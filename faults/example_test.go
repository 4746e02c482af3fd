package faults_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/faults"
)

// replace writes a temporary file and renames it over the real one.
func replace(fsys afero.Fs, text string, sync bool) error {
	f, err := fsys.Create("/config.tmp")
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	if err == nil && sync {
		err = f.Sync()
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return fsys.Rename("/config.tmp", "/config")
}

// Renaming a temporary file is atomic only if the file was synced first.
func Example() {
	for _, sync := range []bool{false, true} {
		report, err := faults.Explore(faults.Experiment{
			Setup: func(fsys afero.Fs) error {
				return afero.WriteFile(fsys, "/config", []byte("old"), 0o644)
			},
			Workload: func(fsys afero.Fs, _ func(string)) error {
				return replace(fsys, "new", sync)
			},
			Check: func(fsys afero.Fs, _ []string) error {
				data, err := afero.ReadFile(fsys, "/config")
				if text := string(data); err == nil && text != "old" && text != "new" {
					return fmt.Errorf("config holds %q", text)
				}
				return err
			},
		})
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println(report)
	}
	// Output:
	// config holds "\x00\x00\x00"
	// power was lost after call 3, at the end, and this did not survive:
	//   2  write /config.tmp, 3 bytes at 0, leaving NULs   (/config.tmp was never synced)
	// ok: 6 states at 5 crash points, exhaustive
}

// On ext4 a sync also saves a new file's name, and an unsynced append can come
// back as NULs.
func ExampleCrash_States() {
	disk := faults.New(faults.Options{Profile: faults.Ext4})
	f, _ := disk.Process(faults.ProcessOptions{}).OpenFile("/log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	_, _ = f.WriteString("one,")
	_ = f.Sync()
	_, _ = f.WriteString("two")

	states, coverage := disk.Crash().States(faults.Limit{})
	fmt.Println(coverage)
	for _, state := range states {
		fmt.Printf("%q %v\n", state.List()["/log"].Data, state.Kinds())
	}
	// Output:
	// 3 states, exhaustive
	// "one,two" []
	// "one,\x00\x00\x00" [NUL tail]
	// "one," [lost append]
}

// A program says "saved" before it has synced the directory. One run is enough to
// find the points at which a power loss breaks that promise.
func ExampleRecorder() {
	var recorder faults.Recorder
	var output bytes.Buffer
	disk := faults.New(faults.Options{})
	fsys := disk.Process(faults.ProcessOptions{Before: recorder.Before})

	recorder.Start(disk, output.Len)
	_ = replace(fsys, "new", true)
	output.WriteString("saved")
	root, _ := fsys.Open("/")
	_ = root.Sync()

	for _, point := range recorder.Stop().Points {
		states, _ := point.Crash.States(faults.Limit{})
		for _, state := range states {
			if output.String()[:point.Mark] == "saved" && state.List()["/config"].Data != "new" {
				fmt.Printf("before %s: lost %s\n", point.Next, state.Lost()[0].Change)
			}
		}
	}
	// Output:
	// before syncdir /: lost rename /config.tmp to /config
	// before syncdir /: lost create /config.tmp
}

// A second sync succeeds after a failed one, and saves nothing.
func ExampleDisk_Inject() {
	disk := faults.New(faults.Options{})
	fsys := disk.Process(faults.ProcessOptions{})
	fault := disk.Inject(faults.Rule{Op: faults.OpSync, Path: "/*.wal"})

	f, _ := fsys.Create("/1.wal")
	_, _ = f.WriteString("ab")
	fmt.Println(f.Sync() != nil, f.Sync() != nil)
	disk.Evict()
	data, _ := afero.ReadFile(fsys, "/1.wal")
	fmt.Printf("%q\n%s\n", data, fault)
	// Output:
	// true false
	// "\x00\x00"
	// sync /*.wal: EIO, keep, once (fired once)
}
