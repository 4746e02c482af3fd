package manifest

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"text/template/parse"

	"github.com/shipwreck/shipwreck/internal/secret"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// Secrets are the values that the programs' templates take from the environment, and those
// that their manifests spell out under the name of a credential. A nil program has none.
func Secrets(programs ...*subject.Program) *secret.Set {
	v := Renderer{Secrets: &secret.Set{}}
	for _, program := range programs {
		if program == nil {
			continue
		}
		for _, text := range templatesOf(program) {
			if strings.Contains(text, "env") {
				_, _ = v.Render(text) // It notes them before it can fail.
			}
			for _, found := range spelledOut.FindAllStringSubmatch(text, -1) {
				v.Secrets.Add(found[1] + found[2])
			}
		}
		for name, text := range program.Env {
			if secret.IsCredential(name) && !strings.Contains(text, "{{") {
				v.Secrets.Add(text)
			}
		}
	}
	return v.Secrets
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
