package search

import (
	"fmt"
	"strings"

	"github.com/shipwreck/shipwreck/faults"
)

// Control tells why nothing was searched.
func (w Words) Control(c *Control) []string {
	switch {
	case c.TimedOut:
		return []string{"The check did not end in the time allowed, with no crash at all."}
	case c.BeforeStart:
		return append([]string{
			"The check fails on what the set-up left, before the program has done or promised anything.",
			"No program could pass it, since a crash can come at that moment. Have it demand only what was promised.",
		}, w.failure(c.Failure)...)
	default:
		return append([]string{"The check fails on what the finished run left, with no crash at all."}, w.failure(c.Failure)...)
	}
}

var endings = map[Ending]string{
	OutOfStates: ", because the budget of states was spent",
	OutOfTime:   ", because the time was up",
	Interrupted: ", because the search was interrupted",
	ChecksHang:  ", because checks that did not end stopped the search",
}

// Coverage tells what was checked, and what was left out.
func (w Words) Coverage(c Coverage) []string {
	checked := fmt.Sprintf("Checked %s at %d of %s", plural(c.States, "state"), c.Reached, plural(c.Points, "crash point"))
	var among []string
	for _, part := range []struct {
		count int
		words string
	}{{c.Kills, "after a kill"}, {c.InRecovery, "after a crash in recovery"}, {c.AfterFault, "after a fault"}} {
		if part.count > 0 {
			among = append(among, fmt.Sprintf("%d %s", part.count, part.words))
		}
	}
	if len(among) > 0 {
		checked += " (" + strings.Join(among, ", ") + ")"
	}
	lines := []string{fmt.Sprintf("%s; %d bad.", checked, c.Bad)}

	var left []string
	add := func(count int, format string, nouns string) {
		if count > 0 {
			left = append(left, fmt.Sprintf(format, plural(count, nouns)))
		}
	}
	add(c.Kinds-c.KindsReached, "%s of crash point", "kind")
	add(c.Points-c.Reached, "%s", "whole point")
	add(c.Reached-c.Exhausted-c.BadAfterKill, "some states at %s", "point")
	add(c.BadAfterKill, "power losses at %s where a kill is bad already", "point")
	add(c.FaultsPlanned-c.FaultRuns, "%s not tried or not met", "fault")
	whole := fmt.Sprintf("That is every state that one crash can leave under the profile %s.", c.Profile)
	if c.Profile == faults.Ext4.Name {
		whole = "That is every state that one crash can leave on ext4."
	}
	if c.KillsOnly {
		whole = "That is a kill at every point."
	}
	if len(left) > 0 {
		whole = fmt.Sprintf("Left out%s: %s.", endings[c.Ended], strings.Join(left, ", "))
	}
	switch {
	case c.FaultRuns > 0:
		whole += " Crashes after a fault or in recovery are a sample."
	case c.InRecovery > 0:
		whole += " Crashes in recovery are a sample."
	}
	lines = append(lines, whole)
	if c.Profile == faults.Ext4.Name && c.Bad == 0 && !c.KillsOnly {
		lines = append(lines, "Other filesystems may keep less than ext4. The profile posix keeps only what was synced.")
	}
	if c.Unrepeatable > 0 {
		lines = append(lines, "Some recoveries were not crashed, because the check fails when it is run twice in a row.")
	}
	if c.PromisedAtEnd > 0 && w.Promise != nil && strings.Contains(strings.TrimSpace(w.Promise(FirstRun, 0, c.PromisedAtEnd)), "\n") {
		lines = append(lines, "Every promise came after the last call. If the program buffers its output, early ones count too late.")
	}
	return lines
}
