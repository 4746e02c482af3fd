package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A situation is an everyday event, and the scenario that has it and nothing else.
type situation struct{ words, scenario string }

var situations = []situation{
	{"A log is renamed with unread lines", "rotation/unread-at-rename"},
	{"The writer goes on in the renamed log", "rotation/late-writer"},
	{"A log is renamed while the shipper is down", "rotation/rename-while-stopped"},
	{"A log is also compressed meanwhile", "rotation/compress-partly-read"},
	{"A log is deleted and made again", "rotation/remove-and-create"},
	{"A log is rotated by copytruncate", "rotation/copytruncate"},
	{"copytruncate takes unread lines", "rotation/copytruncate-with-unread-lines"},
	{"A log is emptied and soon grows back", "rotation/truncate-and-regrow"},
	{"That happens while the shipper is down", "rotation/truncate-and-regrow-while-stopped"},
	{"A new log has the inode of the old", "identity/inode-reused-while-stopped"},
	{"Two logs start with the same 1,200 bytes", "identity/shared-header"},
	{"There are hundreds of logs", "basic/hundreds-of-files"},
	{"A writer pauses inside a line", "framing/half-written-line-outlasts-a-timer"},
	{"A burst of lines comes at once", "basic/burst-then-silence"},
	{"A backlog builds up while the sink is down", "sink/backlog-during-outage"},
	{"The shipper is stopped in a backlog", "crash/stop-during-backlog"},
	{"It is killed in a backlog", "crash/kill-during-backlog"},
	{"It is killed with lines on their way", "crash/kill-before-delivery"},
	{"The power fails while the sink is down", "crash/power-loss-during-outage"},
	{"Reads of a log fail for a while", "io/read-error"},
}

// manifests is where the bundled ones lie, from the page of the shippers.
const manifests = "../../scenarios/subjects/manifests/"

// lossTable says in which situations each shipper loses lines, and then lists the cures that it names.
func lossTable(all cells, known []*subject.Subject) string {
	m := newMatrix(all, shippers)
	var out strings.Builder
	titles := []string{"When"}
	for _, program := range m.programs {
		titles = append(titles, escape(program))
	}
	writeHeader(&out, titles)
	cures := map[string]bool{}
	for _, s := range situations {
		row := []string{fmt.Sprintf("[%s](../../scenarios/catalog/%s.scenario)", s.words, s.scenario)}
		for _, program := range m.programs {
			text, cure := m.loss(program, s.scenario, known)
			if row = append(row, text); cure != nil {
				cures[fmt.Sprintf("| %s | [%s](%s) | %s |\n", escape(program), cure.Name, cure.Source, escape(cure.Setting))] = true
			}
		}
		if slices.Contains(m.scenarios, s.scenario) {
			writeRow(&out, row)
		}
	}
	if len(cures) > 0 {
		out.WriteString("\n")
		writeHeader(&out, []string{"Shipper", "Cure", "Setting"})
		out.WriteString(strings.Join(sorted(cures), ""))
	}
	return out.String()
}

// loss words one cell of that table. It goes by the stock configuration, or by the only one that could play the scenario.
func (m *matrix) loss(program, scenario string, known []*subject.Subject) (text string, cure *subject.Remedy) {
	stock, reliable := m.cells[key{program + stockSuffix, scenario}], m.cells[key{program, scenario}]
	lost, runs := stock.losses()
	reliableLost, reliableRuns := reliable.losses()
	if runs == 0 {
		stock, lost, runs, reliableLost, reliableRuns = reliable, reliableLost, reliableRuns, 0, 0
	}
	if cure = cureFor(known, program+stockSuffix, scenario); lost == 0 {
		cure = nil
	}
	switch {
	case runs == 0 && len(stock.outcomes) > 0:
		return stock.worst().markdown(), nil
	case runs == 0:
		return notRun, nil
	case lost == 0 && reliableLost == 0:
		return "ok", nil
	case lost == 0:
		text, stock, lost, runs = "ok by default, and **loses** when tuned", reliable, reliableLost, reliableRuns
	case cure != nil:
		text = "needs " + cure.Name
	case reliableRuns > 0 && reliableLost == 0:
		text = fmt.Sprintf("needs [tuning](%s%s.yaml)", manifests, program)
	default:
		text = "**loses**"
	}
	if stock.simulated && stock.reproduction == "" {
		text += simulatedMark
	}
	if lost < runs {
		text += fmt.Sprintf(" (%d of %d)", lost, runs)
	}
	return text, cure
}

// cureFor returns the first remedy that has been proved to end the loss in a scenario.
func cureFor(known []*subject.Subject, name, scenario string) *subject.Remedy {
	for _, s := range known {
		for i, r := range s.Remedies {
			if s.Name == name && r.Cures(scenario, spec.NoLoss) {
				return &s.Remedies[i]
			}
		}
	}
	return nil
}
