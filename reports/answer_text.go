package reports

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// listed are the causes that a report in text has room for. Every way to lose data is among them.
func (s subjectAnswer) listed(h harmAnswer) (causes []shownCause, more int) {
	most := 10
	if h.Destroys() {
		most = 40
	} else if s.worst.Destroys() {
		// What fails comes first, and is not left out for what does not.
		most = min(most, max(3, len(slices.DeleteFunc(slices.Clone(h.Causes), func(c shownCause) bool { return c.Verdict != spec.Fail }))))
	}
	if len(h.Causes) == most+1 {
		return h.Causes, 0 // To say that it is left out would take its line.
	}
	return h.Causes[:min(most, len(h.Causes))], max(0, len(h.Causes)-most)
}

func (s subjectAnswer) title() string {
	if s.Version != "" {
		return fmt.Sprintf("%s (%s)", s.Name, s.Version)
	}
	return s.Name
}

// remarks follow a cause's summary on its line. To break a promise goes without saying for a fail.
func (c shownCause) remarks() (text string) {
	if c.Verdict != spec.Fail || c.InPart {
		text += "; " + c.Standing
	}
	if c.Also != "" {
		text += "; " + c.Also
	}
	if c.Uncured {
		text += "; no setting is known to cure it"
	}
	return text
}

// casesLike counts the scenarios, and names the first.
func casesLike(scenarios []string) string {
	if len(scenarios) < 2 {
		return clipped(strings.Join(scenarios, ""))
	}
	return plural(len(scenarios), "case") + ", such as " + clipped(scenarios[0])
}

func (t Terminal) answer(out io.Writer, a answer) {
	for _, s := range a.Subjects {
		fmt.Fprintln(out, t.paint(s.Tone, s.title()+" "+s.Says))
		for _, h := range s.Harms {
			fmt.Fprintf(out, "  %s\n", h.Name)
			causes, more := s.listed(h)
			for _, c := range causes {
				fmt.Fprintf(out, "    %s  %s (%s)%s\n", t.paint(c.Verdict, fmt.Sprintf("%-5s", c.Verdict)), c.Summary, c.Extent, c.remarks())
				for _, cure := range c.Cures {
					fmt.Fprintf(out, "           %s %s (%s)\n", t.paint(spec.Pass, strings.ToLower(cure.Label)+":"), cure.Setting, cure.Proof)
				}
				if c.UsualFix != "" {
					fmt.Fprintf(out, "           usual fix in the code: %s\n", c.UsualFix)
				}
			}
			if more > 0 {
				fmt.Fprintf(out, "    and %s\n", plural(more, "more cause"))
			}
		}
		if s.Harms != nil {
			fmt.Fprintln(out)
		}
	}
	if len(a.Subjects) > 0 && a.Subjects[len(a.Subjects)-1].Harms == nil {
		fmt.Fprintln(out)
	}
	for _, c := range a.Contrasts {
		fmt.Fprintln(out, c.Title)
		for _, list := range c.Lists {
			fmt.Fprintf(out, "  %s\n    %s\n", list.Heading, strings.Join(list.Lines, "\n    "))
		}
		fmt.Fprintln(out)
	}
}

// markdownItems has one for each subject, cause and difference. Text that a file may have supplied is set as code.
func (a answer) markdownItems() (items []string) {
	for _, s := range a.Subjects {
		items = append(items, fmt.Sprintf("- %s **%s**\n", codeSpan(s.title()), s.Says))
		for _, h := range s.Harms {
			items = append(items, fmt.Sprintf("  - %s\n", h.Name))
			causes, more := s.listed(h)
			for _, c := range causes {
				item := fmt.Sprintf("    - **%s** %s (%s)%s\n", c.Verdict, prose(c.Summary), prose(c.Extent), prose(c.remarks()))
				for _, cure := range c.Cures {
					item += fmt.Sprintf("      - %s: %s (%s)\n", cure.Label, codeSpan(cure.Setting), prose(cure.Proof))
				}
				if c.UsualFix != "" {
					item += fmt.Sprintf("      - Usual fix in the code: %s\n", c.UsualFix)
				}
				items = append(items, item)
			}
			if more > 0 {
				items = append(items, fmt.Sprintf("    - and %s\n", plural(more, "more cause")))
			}
		}
	}
	for _, c := range a.Contrasts {
		items = append(items, "- "+prose(c.Title)+"\n")
		for _, list := range c.Lists {
			items = append(items, "  - "+prose(list.Heading)+"\n")
			for _, line := range list.Lines {
				items = append(items, "    - "+prose(line)+"\n")
			}
		}
	}
	return items
}

// prose sets as code each word that has more than letters and digits, so that a sentence reads as
// one and yet can hold no markup, link or mention.
func prose(printable string) string {
	words := strings.Split(printable, " ")
	for i, word := range words {
		core := strings.TrimRight(strings.TrimPrefix(word, "("), ",;:)")
		if strings.ContainsFunc(core, func(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') }) || strings.HasPrefix(core, "www") {
			words[i] = strings.Replace(word, core, codeSpan(core), 1)
		}
	}
	return strings.Join(words, " ")
}
