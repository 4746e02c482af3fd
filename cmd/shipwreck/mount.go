package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/mount"
	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

func newMount() *cobra.Command {
	var profile string
	var seed uint64
	cmd := &cobra.Command{
		Use:   "mount DIR [ACTION]",
		Short: "Mount a simulated disk, and inject faults or cut its power from another shell",
		Long: `Mount a simulated disk, and inject faults or cut its power from another shell.

With only DIR, which must be empty, it serves a blank disk there until Ctrl-C. The
disk is in memory, and is gone afterwards. With an action, it controls that disk:

  status                    show the faults, the space and what is not yet durable
  fault ERROR CALL PATTERN  fail calls, in the words of a scenario's fault step;
                            the pattern starts at DIR
  heal                      end all faults
  evict                     drop the cache, to show what a failed sync really left
  capacity SIZE|off         bound the total size of the files
  sync                      make everything durable
  powerloss [STATE]         cut the power, and show what did not survive; STATE is
                            harshest (the default), N for the Nth harshest, random,
                            or mild, in which everything survives

A power loss ends the faults, but no process. Files that were open give errors from
then on, so kill your program after the cut and start it again.`,
		Example: `  shipwreck mount /tmp/disk
  shipwreck mount /tmp/disk fault EIO sync '*.wal' once
  shipwreck mount /tmp/disk powerloss`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || args[0] == "" {
				return errors.New("mount takes a directory: shipwreck mount DIR")
			}
			if len(args) > 1 {
				if cmd.Flags().Changed("profile") || cmd.Flags().Changed("seed") {
					return errors.New("--profile and --seed are for mounting a disk, not for an action on one")
				}
				return sendMountAction(cmd.Context(), cmd.OutOrStdout(), args[0], args[1:])
			}
			model, err := script.ProfileNamed(profile)
			if err != nil {
				return err
			}
			options := faults.Options{Profile: model, Choices: faults.NewChoices(faults.Seeded(seed)), Now: time.Now}
			return serveMount(cmd.Context(), cmd.OutOrStdout(), args[0], options)
		},
	}
	cmd.Flags().StringVar(&profile, "profile", faults.Ext4.Name, "the disk's crash `model`: "+strings.Join(script.ProfileNames(), ", "))
	cmd.Flags().Uint64Var(&seed, "seed", 1, "the `number` that decides random power losses and the length of short reads")
	return cmd
}

func serveMount(ctx context.Context, out io.Writer, dir string, options faults.Options) error {
	listener, err := listenForActions(dir)
	if err != nil {
		return err
	}
	defer listener.Close()
	c := &mountedDisk{options: options, disk: faults.New(options)}
	if c.mount, err = mount.Serve(c.disk, dir, mount.Options{}); err != nil {
		return err
	}
	fmt.Fprintf(out, "serving a blank %s disk on %s until Ctrl-C\n", options.Profile, usertext.Printable(dir))
	go func() {
		select {
		case <-ctx.Done():
		case <-c.mount.Done():
		}
		listener.Close()
	}()
	if err = serveActions(listener, c.perform); errors.Is(err, net.ErrClosed) {
		err = nil
	}
	return errors.Join(err, c.mount.Close())
}
