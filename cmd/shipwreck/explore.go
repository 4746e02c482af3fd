package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/fuzz"
	"github.com/shipwreck/shipwreck/internal/suggest"
	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/sim"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

type exploreFlags struct {
	subject, profile, shard, out, baseline string
	kinds                                  []string
	duration                               time.Duration
	seed                                   uint64
	scenarios, jobs                        int
	first, update                          bool
}

func newExplore() *cobra.Command {
	var f exploreFlags
	cmd := &cobra.Command{
		Use:   "explore",
		Short: "Make up new scenarios, and shrink each failure to a few steps",
		Long: `Make up new scenarios for a shipper or a log, and shrink each failure to a few steps.

With --out, each failure is saved as a file for "shipwreck replay". The same seed gives
the same scenarios, so use a new one each time.`,
		Example: `  shipwreck explore --duration 10m --seed 7 --out out
  shipwreck explore --duration 30m --seed 8 --baseline known-causes
  shipwreck explore --subject mutant/no-dir-sync --first`,
		Args: flagsOnly("use --subject"),
		RunE: func(cmd *cobra.Command, _ []string) error { return f.explore(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.subject, "subject", "reference", "what to test: a built-in `name`, or a manifest file")
	flags.DurationVar(&f.duration, "duration", 0, "end after this long, shrinking included (default 1m; for a program 10m)")
	flags.IntVar(&f.scenarios, "scenarios", 0, "end after this many scenarios, over all shards")
	flags.IntVar(&f.jobs, "jobs", 0, "how many scenarios run side by side (default 1 for each core; for a program 12, up to 32)")
	flags.StringVar(&f.baseline, "baseline", "", "fail only for a cause that is not listed in this `file`")
	flags.BoolVar(&f.update, "update", false, "add the new causes to the baseline, and make it if it is missing")
	flags.BoolVar(&f.first, "first", false, "end at the first failure")
	flags.Uint64Var(&f.seed, "seed", 1, "the seed from which the scenarios are made")
	flags.StringArrayVar(&f.kinds, "kind", nil, "generate only this `kind`: taildir, spooldir, wal, broker or flow; may be repeated")
	flags.StringVar(&f.profile, "profile", faults.Posix.Name, "the `model` of what a power loss may destroy: "+strings.Join(script.ProfileNames(), ", "))
	flags.StringVar(&f.shard, "shard", "0/1", "play part `I/N` of the scenarios, with I from 0")
	flags.StringVar(&f.out, "out", "", "save each failure, the reports and explore.json in this `directory`")
	return cmd
}

func (f *exploreFlags) campaign(cmd *cobra.Command, subj *subject.Subject) (c fuzz.Campaign, err error) {
	c = fuzz.Campaign{Duration: f.duration, Scenarios: f.scenarios, Seed: f.seed, Jobs: f.jobs}
	switch given := cmd.Flags().Changed("duration"); {
	case given && f.duration <= 0 || f.scenarios < 0:
		return c, errors.New("--duration and --scenarios must be above zero")
	case given || f.scenarios > 0:
	case subj.Program != nil:
		// To wait out a loss, and then to confirm it, can take minutes.
		c.Duration = 10 * time.Minute
	default:
		c.Duration = time.Minute
	}
	const mostJobs = 256
	if cmd.Flags().Changed("jobs") && (f.jobs < 1 || f.jobs > mostJobs) {
		return c, fmt.Errorf("--jobs must be from 1 to %d", mostJobs)
	}
	if c.Baseline, err = f.readBaseline(cmd, subj.Name); err != nil {
		return c, err
	}
	if f.first {
		c.Findings = 1
	} else if f.update {
		c.Findings = mostAdded
	}
	playable := fuzz.Kinds(subj)
	for _, kind := range f.kinds {
		if c.Kinds = append(c.Kinds, fuzz.Kind(kind)); !slices.Contains(playable, fuzz.Kind(kind)) {
			return c, fmt.Errorf("for %s: %w", subj.Name, suggest.Unknown("kind", kind, playable))
		}
	}
	c.Profile, err = chosenProfile(cmd, f.profile)
	return c, err
}

func (f *exploreFlags) part(subj *subject.Subject, c fuzz.Campaign) (spec.Part, error) {
	options := spec.Options{Subject: subj.Name, Seed: f.seed, Profile: f.profile, Scenarios: c.Scenarios, Duration: c.Duration, Kinds: f.kinds}
	p := newPlan("explore", options)
	if c.Baseline != nil {
		p.add(fmt.Sprint(c.Baseline.Causes))
	}
	return p.part(f.shard)
}

func (f *exploreFlags) explore(cmd *cobra.Command) error {
	if err := withdrawOut(cmd, f.out); err != nil {
		return err
	}
	found, err := selectSubjects([]string{f.subject})
	if err != nil {
		return err
	}
	if len(found) > 1 {
		return fmt.Errorf("explore takes one subject, and %d match %q", len(found), f.subject)
	}
	campaign, err := f.campaign(cmd, found[0])
	if err != nil {
		return err
	}
	part, err := f.part(found[0], campaign)
	if err != nil {
		return err
	}
	campaign.Shard, campaign.Shards = part.Shard, part.Shards
	out, err := openOut(f.out, part)
	if err != nil {
		return err
	}
	defer out.close()
	out.takeInventory(found[0])
	defer sim.SpaceOutCollections()()
	log := &campaignLog{flags: f, baseline: campaign.Baseline, out: out, subject: found[0].Name, began: time.Now(), status: startStatus(os.Stderr)}
	campaign.Progress, campaign.Found = log.progress, log.found
	totals, err := fuzz.Explore(cmd.Context(), found[0], campaign)
	log.status.clear()
	if cmd.Context().Err() != nil {
		err = errors.New("interrupted")
	}
	log.totals = totals
	err = cmp.Or(log.err, log.save(err), err)
	log.showKnown()
	unknown := totals.Failures
	if f.update {
		var unsaved error
		if unknown, unsaved = f.updateBaseline(campaign.Baseline, totals.Findings); unsaved != nil {
			return unsaved
		}
	}
	fmt.Println(usertext.Printable(fmt.Sprintf("%s, seed %d: %s", log.subject, f.seed, log.summary())))
	out.announce()
	switch {
	case unknown > 0:
		return cli.ExitError{Status: cli.ExitFailed, Cause: err}
	case err != nil:
		return cli.ExitError{Status: cli.ExitInconclusive, Cause: err}
	case totals.Unconfirmed > 0:
		return cli.ExitError{Status: cli.ExitInconclusive, Cause: fmt.Errorf("the time was up while %d of the scenarios were being played again to confirm a violation; give a longer --duration", totals.Unconfirmed)}
	case len(totals.Unjudged) > 0:
		return cli.ExitError{Status: cli.ExitInconclusive, Cause: fmt.Errorf("some scenarios could not be judged: %s", strings.Join(totals.Unjudged, "; "))}
	case totals.Conclusive == 0:
		return cli.ExitError{Status: cli.ExitInconclusive, Cause: errors.New("nothing was exercised: no generated scenario could be judged")}
	default:
		return nil
	}
}
