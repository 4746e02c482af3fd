package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/faults/mount"
	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

// A diagnosis is one line of the doctor's report.
type diagnosis struct {
	name  string
	state featureState
	// detail says what was found, or what is affected and how to put it right.
	detail string
}

type featureState string

const (
	stateOK      featureState = "ok"
	stateMissing featureState = "missing"
	stateBroken  featureState = "broken"
	stateLow     featureState = "low"
)

func newDoctor() *cobra.Command {
	var namesOnly bool
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Show which shippers and kernel features are here, and how to get the rest",
		Example: "  shipwreck doctor",
		Long: `Show which shippers and kernel features are here, and how to get the rest.

Shippers are looked for on PATH. The exit status is 0 whatever is missing.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			shippers, out := findShippers(cmd.Context()), cmd.OutOrStdout()
			if err := cmd.Context().Err(); err != nil {
				return cli.ExitError{Status: cli.ExitInconclusive, Cause: errors.New("interrupted")}
			}
			if namesOnly {
				return writePresent(out, shippers)
			}
			machine := []diagnosis{
				checkProc("/proc"), checkInotify("/proc/sys/fs/inotify"), checkInodeReuse(os.TempDir()), checkFUSE(mount.Available()), checkLoopback(),
				checkIsolation(process.CanIsolate()),
			}
			return cmp.Or(writeDiagnoses(out, "Shippers", shippers), writeDiagnoses(out, "\nThis machine", machine))
		},
	}
	cmd.Flags().BoolVar(&namesOnly, "present", false, "print only the names of the shippers that can run, one a line")
	return cmd
}

func writePresent(out io.Writer, shippers []diagnosis) error {
	for _, f := range shippers {
		if f.state != stateOK {
			continue
		}
		if _, err := fmt.Fprintln(out, f.name); err != nil {
			return err
		}
	}
	return nil
}

func writeDiagnoses(out io.Writer, title string, diagnoses []diagnosis) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, title)
	for _, f := range diagnoses {
		fmt.Fprintf(table, "  %s\t%s\t%s\n", f.name, f.state, usertext.Printable(f.detail))
	}
	return table.Flush()
}

func findShippers(ctx context.Context) (diagnoses []diagnosis) {
	for _, s := range subjects.All() {
		if s.Program == nil {
			continue
		}
		found, err := program.Find(ctx, s.Program)
		_, missing := errors.AsType[*program.MissingError](err)
		switch {
		case missing:
			diagnoses = append(diagnoses, diagnosis{s.Name, stateMissing, err.Error()})
		case err != nil:
			diagnoses = append(diagnoses, diagnosis{s.Name, stateBroken, strings.TrimPrefix(fmt.Sprintf("%s: %v", found.Path, err), ": ")})
		case found.Version == "":
			diagnoses = append(diagnoses, diagnosis{s.Name, stateOK, found.Path})
		default:
			diagnoses = append(diagnoses, diagnosis{s.Name, stateOK, found.Version + " at " + found.Path})
		}
	}
	return diagnoses
}

func checkProc(root string) diagnosis {
	const name = "/proc"
	if _, err := os.ReadDir(filepath.Join(root, "self", "fd")); err != nil {
		return diagnosis{name, stateMissing, "`releases` is not checked for programs; that needs Linux, with /proc mounted"}
	}
	return diagnosis{name, stateOK, "a program's descriptors can be listed"}
}

func checkInotify(dir string) diagnosis {
	const name = "inotify"
	var values, raise []string
	// The kernel's smallest defaults. Each running case may take an instance or more.
	for _, limit := range []struct {
		name  string
		least int
	}{{"max_user_instances", 128}, {"max_user_watches", 8192}, {"max_queued_events", 16384}} {
		text, _ := os.ReadFile(filepath.Join(dir, limit.name)) // No text is no number.
		value, err := strconv.Atoi(strings.TrimSpace(string(text)))
		if err != nil {
			return diagnosis{name, stateMissing, "shippers watch files in some other way, so results may differ from those on Linux"}
		}
		values = append(values, fmt.Sprintf("%s %d", limit.name, value))
		if value < limit.least {
			raise = append(raise, fmt.Sprintf("fs.inotify.%s=%d", limit.name, limit.least))
		}
	}
	detail := strings.Join(values, ", ")
	if len(raise) > 0 {
		return diagnosis{name, stateLow, detail + "; lower --jobs, or as root: sysctl " + strings.Join(raise, " ")}
	}
	return diagnosis{name, stateOK, detail}
}

func checkInodeReuse(parent string) diagnosis {
	const name = "inode reuse"
	switch reused, err := reusesInodes(parent); {
	case err != nil:
		return diagnosis{name, stateBroken, fmt.Sprintf("%v; set TMPDIR to a folder that can be written", err)}
	case !reused:
		return diagnosis{name, stateMissing, "not seen in " + parent + ", so scenarios that need it are inconclusive for programs; set TMPDIR to a folder on ext4 or xfs"}
	default:
		return diagnosis{name, stateOK, "seen in " + parent}
	}
}

func reusesInodes(parent string) (reused bool, err error) {
	dir, err := os.MkdirTemp(parent, "shipwreck-")
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	// Another process may take a number first, so one try is not enough.
	const tries = 20
	var last os.FileInfo
	for range tries {
		path := filepath.Join(dir, "probe")
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			return false, err
		}
		info, err := os.Stat(path)
		if err := cmp.Or(err, os.Remove(path)); err != nil {
			return false, err
		}
		if last != nil && os.SameFile(last, info) {
			return true, nil
		}
		last = info
	}
	return false, nil
}

func checkFUSE(unavailable error) diagnosis {
	const name = "FUSE"
	if unavailable != nil {
		return diagnosis{name, stateMissing, "programs cannot meet power losses or disk faults: " + unavailable.Error()}
	}
	return diagnosis{name, stateOK, "the simulated disk mounts, so programs can meet power losses and disk faults"}
}

func checkIsolation(unavailable error) diagnosis {
	const name = "isolation"
	if unavailable != nil {
		return diagnosis{name, stateMissing, "no manifest with logs, state, files or sink_address can run: " + unavailable.Error()}
	}
	return diagnosis{name, stateOK, "a pipeline can run as it is, apart from this machine's files and network"}
}

func checkLoopback() diagnosis {
	const name = "loopback"
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		defer listener.Close()
		var conn net.Conn
		if conn, err = net.Dial("tcp", listener.Addr().String()); err == nil {
			conn.Close()
			return diagnosis{name, stateOK, "sinks can listen on 127.0.0.1"}
		}
	}
	return diagnosis{name, stateMissing, fmt.Sprintf("%v; network sinks need it; as root: ip link set lo up", err)}
}
