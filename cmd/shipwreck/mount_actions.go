package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/mount"
	"github.com/shipwreck/shipwreck/internal/suggest"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// A mountedDisk takes one action at a time, and answers each with lines of text.
type mountedDisk struct {
	options  faults.Options
	mount    *mount.Mount
	disk     *faults.Disk
	faults   []*faults.Fault
	capacity int
}

// mountActions gives the most words that may follow each action but fault.
var mountActions = map[string]int{"status": 0, "heal": 0, "evict": 0, "sync": 0, "capacity": 1, "powerloss": 1}

func checkMountAction(words []string) error {
	switch most, known := mountActions[words[0]]; {
	case words[0] == "fault":
		_, err := script.ParseRule(words[1:])
		return err
	case !known:
		return suggest.Unknown("action", words[0], append(slices.Sorted(maps.Keys(mountActions)), "fault"))
	case len(words) > 1+most:
		return fmt.Errorf("too many words for %s: %q", words[0], words[1+most])
	}
	return nil
}

func (d *mountedDisk) perform(words []string) ([]string, error) {
	if err := checkMountAction(words); err != nil {
		return nil, err
	}
	var argument string
	if len(words) > 1 {
		argument = words[1]
	}
	switch words[0] {
	case "fault":
		rule, _ := script.ParseRule(words[1:]) // It has been checked.
		d.faults = append(d.faults, d.disk.Inject(rule))
		return []string{"injected " + rule.String()}, nil
	case "heal":
		return d.heal(), nil
	case "evict":
		d.disk.Evict()
		return nil, nil
	case "sync":
		d.disk.Sync()
		return nil, nil
	case "capacity":
		return d.setCapacity(argument)
	case "powerloss":
		return d.cutPower(argument)
	default:
		return d.status(), nil
	}
}

func (d *mountedDisk) heal() (lines []string) {
	for _, fault := range d.faults {
		fault.Heal()
		lines = append(lines, "ended "+fault.String())
	}
	d.faults = nil
	return lines
}

func (d *mountedDisk) setCapacity(text string) ([]string, error) {
	if text == "" {
		return nil, errors.New("capacity takes a size such as 10MiB, or off")
	}
	size, err := cli.ParseSize(nil)(text)
	if text == "off" {
		size = 0
	} else if err != nil {
		return nil, fmt.Errorf("capacity %.40q: %w", text, err)
	}
	d.capacity = size
	d.disk.SetCapacity(int64(size))
	return []string{d.space()}, nil
}

func (d *mountedDisk) space() string {
	if d.capacity == 0 {
		return fmt.Sprintf("%d bytes used", d.disk.Used())
	}
	return fmt.Sprintf("%d of %d bytes used", d.disk.Used(), d.capacity)
}

func (d *mountedDisk) status() []string {
	lines := []string{fmt.Sprintf("%s disk, %s", d.options.Profile, d.space())}
	for _, fault := range d.faults {
		lines = append(lines, "fault "+fault.String())
	}
	// The first state is the one in which nothing pending survives.
	states, _ := d.disk.Crash().States(faults.Limit{States: 1})
	return append(lines, listLosses(states[0], "everything is durable", "a power loss now could take:")...)
}

func (d *mountedDisk) cutPower(which string) (lines []string, err error) {
	rank, rankErr := strconv.Atoi(which)
	switch {
	case which == "" || which == "harshest":
		rank = 1
	case rankErr != nil && which != "random" && which != "mild":
		return nil, suggest.Unknown("state", which, []string{"harshest", "random", "mild"})
	case rankErr == nil && rank < 1:
		return nil, errors.New("states count from 1, which is the harshest")
	}
	// The programs are the user's, so nothing is killed.
	err = d.mount.PowerLoss(func() {}, func(crash *faults.Crash) *faults.Disk {
		var state *faults.State
		switch which {
		case "random":
		case "mild":
			d.disk.Sync()
		default:
			if ranked := machine.Ranked(crash); len(ranked) > 0 {
				if state = ranked[min(rank, len(ranked))-1]; rank > len(ranked) {
					lines = append(lines, fmt.Sprintf("the ranking ends at state %d, so that one was taken", len(ranked)))
				}
			}
		}
		if state == nil {
			state = d.disk.PowerLoss()
		}
		lines = append(lines, listLosses(state, "the power was cut, and everything survived", "the power was cut, and this did not survive:")...)
		lines = append(lines, d.heal()...)
		d.disk = state.Boot(d.options)
		return d.disk
	})
	return lines, err
}

func listLosses(state *faults.State, none, some string) []string {
	const most = 40
	losses := state.Lost()
	if len(losses) == 0 {
		return []string{none}
	}
	lines := []string{some}
	for _, loss := range losses[:min(len(losses), most)] {
		lines = append(lines, "  "+loss.String())
	}
	if len(losses) > most {
		lines = append(lines, fmt.Sprintf("  and %d more", len(losses)-most))
	}
	return lines
}
