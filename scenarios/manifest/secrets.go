package manifest

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"

	"github.com/shipwreck/shipwreck/internal/secret"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// Secrets are the values that the programs' templates take from the environment, and those
// that their manifests spell out under the name of a credential. A nil program has none.
func Secrets(programs ...*subject.Program) *secret.Set {
	r := Renderer{Secrets: &secret.Set{}}
	for _, program := range programs {
		if program == nil {
			continue
		}
		for _, text := range templatesOf(program) {
			if strings.Contains(text, "env") {
				_, _ = r.Render(text) // It notes them before it can fail.
			}
			addLiteral(r.Secrets, text)
		}
		if program.Pipeline != nil {
			for _, source := range program.Pipeline.Files {
				addSpeltOut(r.Secrets, source)
			}
		}
		for name, text := range program.Env {
			if secret.IsCredential(name) && !strings.Contains(text, "{{") {
				r.Secrets.Add(text)
			}
		}
	}
	return r.Secrets
}

func addLiteral(secrets *secret.Set, text string) {
	for _, found := range literalSecret.FindAllStringSubmatch(text, -1) {
		secrets.Add(found[1] + found[2])
	}
}

// addSpeltOut searches a pipeline's file, or those in a directory, since a program may print its configuration.
func addSpeltOut(secrets *secret.Set, source string) {
	// What cannot be read fails the run.
	_ = WalkFiles(source, func(name string, info fs.FileInfo) error {
		if info.Mode().IsRegular() && info.Size() <= MaxBytes {
			text, _ := os.ReadFile(filepath.Join(source, name))
			addLiteral(secrets, string(text))
		}
		return nil
	})
}

// literalSecret finds a long word after a name such as --token, and the password in an address.
var literalSecret = regexp.MustCompile(`(?i)(?:token|secret|passw(?:or)?d|pwd|api[-_]?key|bearer)["']?[ \t]*[=: ][ \t]*["']?([^\s"'{/][^\s"'{]{7,})|://[^\s/:@]*:([^\s/@{]+)@`)

func templatesOf(program *subject.Program) []string {
	return slices.Concat(program.Command, program.Version, rotateOf(program), []string{program.Config}, slices.Sorted(maps.Values(program.Env)))
}

func rotateOf(program *subject.Program) []string {
	if program.Pipeline == nil {
		return nil
	}
	return program.Pipeline.Rotate
}

// A secretFilter keeps track of what one rendering takes from the environment. To search
// the output for those values would not do, since a template can slice or encode them.
type secretFilter struct {
	secrets *secret.Set
	masked  bool
	// anySet says that one of the names given to `env` is set.
	anySet bool
}

// install adds the filter to each action that may print something made from a secret. It
// also looks up the names in those actions, so that a branch that is not taken counts too.
func (f *secretFilter) install(t *template.Template) {
	const name = "filterSecret"
	t.Funcs(template.FuncMap{name: f.print})
	for _, a := range taintedActions(actionsOf(t)) {
		for _, operand := range operandsOf(a.pipe) {
			if literal, ok := operand.(*parse.StringNode); ok {
				f.env(literal.Text)
			}
		}
		if a.kind == parse.NodeAction && len(a.pipe.Decl) == 0 {
			a.pipe.Cmds = append(a.pipe.Cmds, &parse.CommandNode{NodeType: parse.NodeCommand, Args: []parse.Node{parse.NewIdentifier(name)}})
		}
	}
}

func (f *secretFilter) env(name string) string {
	value := os.Getenv(name)
	f.secrets.Add(value)
	f.anySet = f.anySet || value != ""
	return value
}

func (f *secretFilter) print(value reflect.Value) string {
	text := fmt.Sprint(value)
	if !f.anySet || text == "" {
		return text
	}
	// A short text may be no more than the default of a variable that is not set.
	if len(text) >= secret.Window {
		f.secrets.Add(text)
	}
	if f.masked {
		return secret.Mask
	}
	return text
}

// taintedActions are those whose value may come from `env`, directly, through a variable
// or through the dot.
func taintedActions(all []*action) (tainted []*action) {
	variables := map[string]bool{}
	isTainted := func(a *action) bool {
		return slices.ContainsFunc(operandsOf(a.pipe), func(operand parse.Node) bool {
			switch n := operand.(type) {
			case *parse.IdentifierNode:
				return n.Ident == "env"
			case *parse.VariableNode:
				return variables[n.String()]
			case *parse.DotNode:
				return slices.Contains(tainted, a.dot) || a.dot == nil && variables["$"]
			default:
				return false
			}
		})
	}
	// A loop or a call can carry a secret to an earlier action, so the search goes round again.
	for before := -1; before < len(tainted); {
		before = len(tainted)
		for _, a := range all {
			if slices.Contains(tainted, a) || !isTainted(a) {
				continue
			}
			tainted = append(tainted, a)
			for _, variable := range a.pipe.Decl {
				variables[variable.String()] = true
			}
			if a.kind == parse.NodeTemplate {
				variables["$"] = true
			}
		}
	}
	return tainted
}
