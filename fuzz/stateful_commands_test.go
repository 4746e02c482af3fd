package fuzz_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A storeModel is plain lists, which no crash touches.
type storeModel struct {
	// lists are the records of the log or of each partition, or the items of each
	// queue. before is how they were one command ago.
	lists, before map[string][]string
	// droppable is how many records of the log need not be kept.
	droppable int
	commands  int
}

// A storeCommand does the same to the system, to the model and in a scenario.
type storeCommand struct {
	steps  string
	system func(*storeSystem) error
	model  func(*storeModel)
	reads  bool
}

// A commandMaker draws a command's arguments. The name is unique to the command.
type commandMaker func(d *decisions, name string) storeCommand

// A storeKind is a vocabulary of commands, of which the first adds data.
type storeKind struct {
	name, settings string
	setup          spec.Setup
	makers         []commandMaker
}

var (
	crashMakers = []commandMaker{restartCommand, restartCommand, ambushCommand, ambushCommand}
	queueNames  = []string{"a", "b"}

	storeKinds = []storeKind{
		{"wal", "", spec.Setup{}, append([]commandMaker{appendCommand(0), trimCommand, readCommand("read")}, crashMakers...)},
		{"broker", "partitions 3\n", spec.Setup{Partitions: 3}, append([]commandMaker{
			appendCommand(3), resendCommand, waitCommand, readCommand("read\nread partition=1\nread partition=2"),
		}, crashMakers...)},
		{"flow", "queues a,b\n", spec.Setup{Queues: queueNames}, append([]commandMaker{
			transferCommand("put"), transferCommand("move"), transferCommand("drop"), transferCommand("abort"), waitCommand, readCommand("list"),
		}, crashMakers...)},
	}
)

func restartCommand(d *decisions, _ string) storeCommand {
	how := oneOf(d, "stop", "kill", "powerloss")
	return storeCommand{steps: how + "\nstart", system: func(s *storeSystem) (err error) {
		if how == "stop" {
			if err = s.store.Close(); err != nil && !s.process.Dead() {
				return err
			}
		}
		s.crash(how)
		return nil
	}}
}

func ambushCommand(d *decisions, _ string) storeCommand {
	a := ambush{oneOf(d, "kill", "powerloss"), oneOf(d, faults.OpSync, faults.OpSync, faults.OpWrite, faults.OpSyncDir, faults.OpRename)}
	return storeCommand{steps: fmt.Sprintf("%s at=%s", a.crash, a.at), system: func(s *storeSystem) error {
		s.ambushes = append(s.ambushes, a)
		return nil
	}}
}

func readCommand(steps string) commandMaker {
	return func(*decisions, string) storeCommand {
		return storeCommand{steps: steps, reads: true, system: func(*storeSystem) error { return nil }}
	}
}

func waitCommand(*decisions, string) storeCommand {
	return storeCommand{steps: "wait 1m", system: func(s *storeSystem) error { return s.maintain(time.Minute) }}
}

func padded(text string, size int) string { return text + strings.Repeat(".", size-len(text)) }

func appendCommand(partitions int) commandMaker {
	return func(d *decisions, name string) storeCommand {
		partition, count, size := d.intN(max(1, partitions)), 1+d.intN(4), oneOf(d, 20, 200, 700)
		var records [][]byte
		for i := range count {
			records = append(records, []byte(padded(fmt.Sprint(name, "-", i), size)))
		}
		steps := fmt.Sprintf("append %d batch=%[1]d size=%d", count, size)
		if partition > 0 {
			steps += fmt.Sprint(" partition=", partition)
		}
		return storeCommand{
			steps:  steps,
			system: func(s *storeSystem) error { return s.append(partition, records) },
			model:  func(m *storeModel) { m.add(strconv.Itoa(partition), asStrings(records)...) },
		}
	}
}

func trimCommand(d *decisions, _ string) storeCommand {
	n := 1 + d.intN(30)
	return storeCommand{
		steps:  fmt.Sprint("trim ", n),
		system: func(s *storeSystem) error { return s.log.Trim(min(uint64(n), s.end)) },
		model:  func(m *storeModel) { m.droppable = max(m.droppable, min(n, len(m.lists["0"]))) },
	}
}

func resendCommand(d *decisions, _ string) storeCommand {
	partition := d.intN(3)
	return storeCommand{steps: fmt.Sprint("resend partition=", partition), system: func(s *storeSystem) error { return s.send(partition) }}
}

func transferCommand(verb string) commandMaker {
	return func(d *decisions, name string) storeCommand {
		count, size := 1+d.intN(6), oneOf(d, 20, 200, 700)
		plan := transfer{from: oneOf(d, queueNames...), to: oneOf(d, queueNames[:1], queueNames[1:], queueNames), content: []byte(padded(name, size))}
		for i := range count {
			plan.labels = append(plan.labels, fmt.Sprint(name, "-", i))
		}
		queues, options := plan.from, ""
		switch verb {
		case "put":
			queues, options, plan.from = strings.Join(plan.to, ","), fmt.Sprint(" size=", size), ""
		case "move":
			if queues, options = queues+" "+strings.Join(plan.to, ","), fmt.Sprint(" rewrite size=", size); d.boolean() {
				options, plan.content = "", nil
			}
		case "drop":
			plan.to, plan.content = nil, nil
		default:
			plan.to, plan.abort = []string{plan.from}, true
		}
		return storeCommand{
			steps:  fmt.Sprintf("%s %s %d batch=%[3]d%s", verb, queues, count, options),
			system: func(s *storeSystem) error { return s.transact(plan) },
			model:  func(m *storeModel) { m.transact(plan) },
		}
	}
}

func (m *storeModel) add(list string, records ...string) {
	m.lists[list] = slices.Concat(m.lists[list], records)
}

func (m *storeModel) transact(plan transfer) {
	if plan.abort {
		return
	}
	taken := make([]string, len(plan.labels))
	if queue := m.lists[plan.from]; plan.from != "" {
		taken = queue[:min(len(queue), len(taken))]
		m.lists[plan.from] = queue[len(taken):]
	}
	for i, item := range taken {
		_, content, _ := strings.Cut(item, "=")
		for _, queue := range plan.to {
			m.add(queue, plan.labels[i]+"="+cmp.Or(string(plan.content), content))
		}
	}
}

func (m *storeModel) advance(c storeCommand) {
	m.commands++
	if m.before = maps.Clone(m.lists); c.model != nil {
		c.model(m)
	}
}

// judge takes back a command that a crash has undone as a whole.
func (m *storeModel) judge(seen observation) error {
	if seen.err != nil {
		return seen.err
	}
	err := m.compare(m.lists, seen.contents)
	if err != nil && seen.interrupted && m.compare(m.before, seen.contents) == nil {
		m.lists, err = m.before, nil
	}
	return err
}

func (m *storeModel) compare(lists map[string][]string, contents map[string]content) error {
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		found, want := contents[name], lists[name]
		if found.first > uint64(min(m.droppable, len(want))) || !slices.Equal(want[found.first:], found.records) {
			return fmt.Errorf("%s holds %.16q from offset %d, and should hold %.16q from 0", name, found.records, found.first, want)
		}
	}
	return nil
}
