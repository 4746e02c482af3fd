package program

import (
	"bytes"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"text/template/parse"

	"github.com/shipwreck/shipwreck/internal/secret"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// Secrets are the values that the programs' templates take from the environment, and those
// that their manifests spell out under the name of a credential. A nil program has none.
func Secrets(programs ...*subject.Program) *secret.Set {
	v := variables{secrets: &secret.Set{}}
	for _, program := range programs {
		if program == nil {
			continue
		}
		for _, text := range templatesOf(program) {
			if strings.Contains(text, "env") {
				_, _ = v.render(text) // It notes them before it can fail.
			}
			for _, found := range spelledOut.FindAllStringSubmatch(text, -1) {
				v.secrets.Add(found[1] + found[2])
			}
		}
		for name, text := range program.Env {
			if secret.IsCredential(name) && !strings.Contains(text, "{{") {
				v.secrets.Add(text)
			}
		}
	}
	return v.secrets
}

// spelledOut finds a long word after a name such as --token, and the password in an address.
var spelledOut = regexp.MustCompile(`(?i)(?:token|secret|passw(?:or)?d|api[-_]?key|bearer)["']?[ \t]*[=: ][ \t]*["']?([^\s"'{/][^\s"'{]{7,})|://[^\s/:@]*:([^\s/@{]+)@`)

func templatesOf(program *subject.Program) []string {
	return slices.Concat(program.Command, program.Version, []string{program.Config}, slices.Sorted(maps.Values(program.Env)))
}

// guardFunction is added to each action that may print something made from a secret.
const guardFunction = "guard"

// A taint follows what comes from `env` through a template, in all its branches.
type taint struct {
	secrets   *secret.Set
	variables map[string]bool
	// found says that one of the names given to `env` is set.
	found bool
}

func (t *taint) guard(list *parse.ListNode, dot bool) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		if action, ok := node.(*parse.ActionNode); ok && t.reaches(action.Pipe, dot) && len(action.Pipe.Decl) == 0 {
			action.Pipe.Cmds = append(action.Pipe.Cmds, &parse.CommandNode{NodeType: parse.NodeCommand, Args: []parse.Node{parse.NewIdentifier(guardFunction)}})
		} else if branch := branchOf(node); branch != nil {
			inner := t.reaches(branch.Pipe, dot)
			if branch.NodeType == parse.NodeIf {
				inner = dot
			}
			t.guard(branch.List, inner)
			t.guard(branch.ElseList, dot)
		}
	}
}

// reaches reports whether a secret can get into the value of a pipeline.
func (t *taint) reaches(pipe *parse.PipeNode, dot bool) (tainted bool) {
	var names []string
	for _, command := range pipe.Cmds {
		for _, arg := range command.Args {
			switch n := arg.(type) {
			case *parse.IdentifierNode:
				tainted = tainted || n.Ident == "env"
			case *parse.VariableNode:
				tainted = tainted || t.variables[n.Ident[0]]
			case *parse.DotNode:
				tainted = tainted || dot
			case *parse.PipeNode:
				tainted = t.reaches(n, dot) || tainted
			case *parse.StringNode:
				names = append(names, n.Text)
			}
		}
	}
	if tainted {
		for _, name := range names {
			t.env(name)
		}
		for _, variable := range pipe.Decl {
			t.variables[variable.Ident[0]] = true
		}
	}
	return tainted
}

func (t *taint) env(name string) string {
	value := os.Getenv(name)
	t.secrets.Add(value)
	t.found = t.found || value != ""
	return value
}

// hide takes the secrets out of all that the program had a hand in.
func (f *folder) hide(run *Run) {
	s := f.secrets
	if s.IsEmpty() {
		return
	}
	run.Stderr, run.Void = s.Hide(run.Stderr), s.Hide(run.Void)
	for _, texts := range [][]string{run.Complaints, run.OffTheMount} {
		for i := range texts {
			texts[i] = s.Hide(texts[i])
		}
	}
	// What the scenario itself wrote must stay, or a sound record would be taken for a mangled one.
	wasWritten := writtenIn(run.History)
	hideRecord := func(record []byte) []byte {
		if hidden := s.HideUnless(string(record), wasWritten); hidden != string(record) {
			return []byte(hidden)
		}
		return record
	}
	run.History = slices.Clone(run.History)
	for i := range run.History {
		switch e := &run.History[i]; e.Kind {
		case history.Delivered:
			e.Data, e.Name = hideRecord(e.Data), s.Hide(e.Name)
		case history.Returned:
			e.Records = slices.Clone(e.Records)
			for k, record := range e.Records {
				e.Records[k] = hideRecord(record)
			}
		case history.Held:
			e.Name = s.Hide(e.Name)
		case history.Reported, history.Failed:
			e.Text = s.Hide(e.Text)
		default:
		}
	}
}

// writtenIn tells whether a piece of text is among what the workload wrote.
func writtenIn(events history.History) func(piece string) bool {
	files, known := map[history.FileID][]byte{}, map[string]bool{}
	var records [][]byte
	for i := range events {
		if e := &events[i]; e.Kind == history.Wrote || e.Kind == history.Probed || e.Kind == history.Found || e.Kind == history.AppendCalled {
			// A line may have been written in parts.
			files[e.File], records = append(files[e.File], e.Data...), append(records, e.Records...)
		}
	}
	all := slices.AppendSeq(records, maps.Values(files))
	return func(piece string) bool {
		if _, asked := known[piece]; !asked {
			wanted := []byte(piece)
			known[piece] = slices.ContainsFunc(all, func(data []byte) bool { return bytes.Contains(data, wanted) })
		}
		return known[piece]
	}
}
