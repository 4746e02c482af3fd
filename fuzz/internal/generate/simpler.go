package generate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Without is the scenario less n steps from the ith on. A race keeps the steps that
// are left of its own, and a first fragment goes with its last.
func (s Scenario) Without(i, n int) Scenario {
	var steps []string
	for at, step := range s.Steps {
		if at >= i && at < i+n {
			continue
		}
		// A fragment that nothing ends would be joined to whatever came next.
		ending := at + slices.IndexFunc(s.Steps[at:], func(later string) bool { return strings.HasSuffix(later, ended) })
		if strings.Contains(step, begun) && ending >= i && ending < i+n {
			continue
		}
		var calls, racers int
		if _, err := fmt.Sscanf(step, "race %d %d", &calls, &racers); err == nil {
			if racers -= max(0, min(at+1+racers, i+n)-max(at+1, i)); racers == 0 {
				continue
			}
			step = fmt.Sprintf("race %d %d", calls, racers)
		}
		steps = append(steps, step)
	}
	return Scenario{s.Settings, steps}
}

// Simpler lists the scenario with one thing made simpler: a setting or an option
// gone, a number lower, a crash milder. Each is nearer to a simplest scenario, so
// following them comes to an end.
func (s Scenario) Simpler() (all []Scenario) {
	// What a text is said to yield is true only under the settings.
	declares := slices.ContainsFunc(s.Steps, func(step string) bool { return strings.Contains(step, "yields=") })
	for i, setting := range s.Settings {
		// The partitions are what tells a broker's scenario from a log's.
		if !declares && !strings.HasPrefix(setting, "partitions") {
			all = append(all, Scenario{slices.Delete(slices.Clone(s.Settings), i, i+1), s.Steps})
		}
	}
	for i, step := range s.Steps {
		for _, simpler := range simplerSteps(step) {
			all = append(all, Scenario{s.Settings, slices.Replace(slices.Clone(s.Steps), i, i+1, simpler)})
		}
	}
	return all
}

// flags are the options without a value that a step is simpler without.
var flags = []string{"emoji", "same", "shared", "crlf", "bom", "reuse", "rewrite", "impatient", "maintain", "binary", "empty"}

var gentler = map[string]string{"powerloss": "kill", "kill": "stop"}

func simplerSteps(step string) (steps []string) {
	words := strings.Fields(step)
	if strings.Contains(step, `"`) || words[0] == "race" {
		return nil
	}
	with := func(i int, instead ...string) {
		steps = append(steps, strings.Join(slices.Replace(slices.Clone(words), i, i+1, instead...), " "))
	}
	if verb := gentler[words[0]]; verb != "" {
		with(0, verb)
	}
	for i, word := range words {
		if strings.Contains(word, "=") || slices.Contains(flags, word) || words[0] == "wait" && i == 1 && longerThanScan(word) {
			with(i)
		}
		digits := strings.LastIndexAny(word, "=#") + 1
		if n, err := strconv.Atoi(word[digits:]); err == nil && n > 1 {
			for _, lower := range slices.Compact([]int{1, n / 2, n - 1}) {
				// Sizes are only halved, or a long line would take a try for each byte.
				const counted = 16
				if lower < n-1 || n <= counted {
					with(i, word[:digits]+strconv.Itoa(lower))
				}
			}
		}
	}
	return steps
}

func longerThanScan(duration string) bool { return !strings.HasSuffix(duration, "ms") }

// Verbs is the shape of a scenario: its steps without their arguments.
func (s Scenario) Verbs() []string {
	verbs := make([]string, len(s.Steps))
	for i, step := range s.Steps {
		verbs[i], _, _ = strings.Cut(step, " ")
	}
	return verbs
}
