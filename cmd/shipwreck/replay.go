package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/shipwreck/shipwreck/faults/crashtest/command"
	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func newReplay() *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:   "replay PATH",
		Short: "Run a saved failure again, and show what happens",
		Long: `Run a saved failure again, and show what happens.

PATH is a .scenario file that run or explore has saved, or a directory that crash has saved.
They save those with --out, and print the command that replays each.`,
		Example: `  shipwreck replay out/failures/tail/rotation/late-writer.scenario
  shipwreck replay out/failures/gzip/crash/command/1`,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) != 1:
				return errors.New("replay takes one .scenario file, such as `run --out` saves, or one directory that `crash --out` saves")
			case !command.Saved(args[0]):
				return replay(cmd, args[0], name)
			case name != "":
				return errors.New("--subject is for a .scenario file, and what `crash` saves has its own check")
			default:
				return replayCrash(cmd.Context(), args[0])
			}
		},
	}
	cmd.Flags().StringVar(&name, "subject", "", "a `name` or a manifest file, in place of the saved subject")
	return cmd
}

func replay(cmd *cobra.Command, path, name string) error {
	saved, err := scenarios.Load(path)
	if errors.Is(err, syscall.EISDIR) {
		return fmt.Errorf("%s holds no saved crash; the results name the directory of each cause, such as out/failures/gzip/crash/command/1", path)
	}
	if err != nil {
		return err
	}
	// A user's own manifest is saved by its full path, which means nothing on another machine.
	if manifest := saved.Subject(); name == "" && filepath.IsAbs(manifest) {
		if _, err := os.Stat(manifest); err != nil {
			return fmt.Errorf("%s was saved with the manifest %s, which cannot be found here (%w); add --subject with the path of your copy of %s",
				path, manifest, errors.Unwrap(err), filepath.Base(manifest))
		}
	}
	found, err := selectSubjects([]string{cmp.Or(name, saved.Subject(), "reference")})
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", path, err)
	case len(found) > 1:
		return fmt.Errorf("%s: replay takes one subject, and %d match", path, len(found))
	case !saved.Concerns(found[0]):
		return fmt.Errorf("%s: the scenario is not for the kind of subject that %s is", path, found[0].Name)
	}
	outcome, err := scenarios.Replay(cmd.Context(), found[0], saved)
	if err != nil {
		return exitFor(nil, err)
	}
	for _, line := range outcome.Transcript {
		fmt.Println(usertext.Printable(line))
	}
	fmt.Println()
	err = terminal().WriteOne(outcome.Result)
	if len(saved.Broke()) > 0 && outcome.Verdict == spec.Pass {
		fmt.Printf("  the saved run violated %v, and this one did not; `shipwreck run --scenario` tries every crash point\n", saved.Broke())
	}
	if saved.HasImage() && outcome.Verdict != spec.Pass {
		fmt.Println("  only the recovery ran, from the disk that the old run left; to test a fix to how the program writes, give this file to `shipwreck run --scenario`")
	}
	return exitFor([]spec.Result{outcome.Result}, err)
}
