package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"text/template"
	"text/template/parse"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/shipwreck/shipwreck/internal/secret"
	"github.com/shipwreck/shipwreck/internal/suggest"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// Variables are what a manifest's templates may name.
type Variables struct {
	Logs, Glob, State, Config string
	SinkHost                  string
	SinkPort                  int
	SinkFile                  string
	// GlobDir is the directory in Glob that has no wildcard, and GlobName its last
	// element. Recursive says that ** lies between them.
	GlobDir, GlobName string
	Recursive         bool
	// Files are the paths in the scenario that the glob matches.
	Files []string
	// Shipwreck is the running binary.
	Shipwreck string
	// ProgramDir is the directory in which the command's program was found.
	ProgramDir string
	Setup      spec.Setup
	// Bench is true in `shipwreck bench`, for settings that matter only to speed.
	Bench bool
}

// A Renderer fills in a manifest's templates.
type Renderer struct {
	Variables
	// Secrets gains what a rendering takes from the environment. masked renders a mask in its place.
	Secrets *secret.Set
	Masked  bool
}

// Watch sets the variables that say what to follow, from names relative to Logs.
func (v *Renderer) Watch(glob string, files []string) {
	dir, _ := doublestar.SplitPattern(glob)
	v.Glob, v.GlobDir, v.GlobName = filepath.Join(v.Logs, glob), filepath.Join(v.Logs, dir), filepath.Base(glob)
	v.Recursive, v.Files = strings.Contains(glob, "**"), nil
	for _, name := range files {
		v.Files = append(v.Files, filepath.Join(v.Logs, name))
	}
}

// filesArgument, as a whole argument, becomes one argument for each file.
var filesArgument = regexp.MustCompile(`^\{\{\s*\.Files\s*\}\}$`)

func (v *Renderer) Render(text string) (string, error) {
	tainted := &taint{secrets: cmp.Or(v.Secrets, &secret.Set{}), variables: map[string]bool{}}
	t, err := template.New("").Funcs(template.FuncMap{"quote": quote, "list": quoteList, "env": tainted.env}).Parse(text)
	if err != nil {
		return "", err
	}
	if len(t.Templates()) > 1 {
		return "", errEndless
	}
	if err := checkLoops(t.Root, false); err != nil {
		return "", err
	}
	tainted.guard(t.Root, false)
	t.Funcs(template.FuncMap{guardFunction: func(value reflect.Value) string {
		text := fmt.Sprint(value)
		if !tainted.found || text == "" {
			return text
		}
		// A short text may be no more than the default of a variable that is not set.
		if len(text) >= secret.Stretch {
			tainted.secrets.Add(text)
		}
		if v.Masked {
			return secret.Mask
		}
		return text
	}})
	var out rendering
	err = t.Execute(&out, &v.Variables)
	return out.text.String(), tainted.secrets.HideError(err)
}

var errEndless = errors.New("the only loop allowed is one range over .Files, and no template may define or call another")

// checkLoops refuses whatever could run for long without writing anything.
func checkLoops(list *parse.ListNode, inLoop bool) error {
	if list == nil {
		return nil
	}
	for _, node := range list.Nodes {
		branch := branchOf(node)
		switch {
		case node.Type() == parse.NodeTemplate:
			return errEndless
		case branch == nil:
			continue
		case node.Type() == parse.NodeRange && (inLoop || len(branch.Pipe.Cmds) != 1 || strings.TrimPrefix(branch.Pipe.Cmds[0].String(), "$") != ".Files"):
			return errEndless
		}
		if err := cmp.Or(checkLoops(branch.List, inLoop || branch.NodeType == parse.NodeRange), checkLoops(branch.ElseList, inLoop)); err != nil {
			return err
		}
	}
	return nil
}

func branchOf(node parse.Node) *parse.BranchNode {
	switch n := node.(type) {
	case *parse.IfNode:
		return &n.BranchNode
	case *parse.WithNode:
		return &n.BranchNode
	case *parse.RangeNode:
		return &n.BranchNode
	default:
		return nil
	}
}

// A rendering refuses to grow without end, as a template with a loop may make it.
type rendering struct{ text strings.Builder }

func (r *rendering) Write(p []byte) (int, error) {
	const most = 4 * MaxBytes
	if r.text.Len()+len(p) > most {
		return 0, fmt.Errorf("it renders to more than %d MiB", most>>20)
	}
	return r.text.Write(p)
}

// quote uses only the escapes that JSON, YAML and TOML share.
func quote(text string) (string, error) {
	if !utf8.ValidString(text) {
		return "", fmt.Errorf("%q is not UTF-8", text)
	}
	out := []byte{'"'}
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case !unicode.IsGraphic(r) && r <= 0xffff:
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return string(out) + `"`, nil
}

func quoteList(texts []string) (list string, err error) {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		if quoted[i], err = quote(text); err != nil {
			return "", err
		}
	}
	return "[" + strings.Join(quoted, ", ") + "]", nil
}

// Arguments renders a command. An argument that a template leaves empty is
// dropped, so that a flag can depend on the scenario.
func (v *Renderer) Arguments(command []string) ([]string, error) {
	var args []string
	for _, text := range command {
		if filesArgument.MatchString(text) {
			args = append(args, v.Files...)
			continue
		}
		arg, err := v.Render(text)
		if err != nil {
			return nil, fmt.Errorf("rendering the argument %q: %w", text, err)
		}
		if arg != "" || text == "" {
			args = append(args, arg)
		}
	}
	return args, nil
}

var unknownField = regexp.MustCompile(`can't evaluate field (\w+) in type \S*?(Variables|Setup)`)

func checkTemplate(text string) error {
	_, err := (&Renderer{Variables: Variables{Files: []string{""}}}).Render(text)
	if err == nil {
		return nil
	}
	found := unknownField.FindStringSubmatch(err.Error())
	if found == nil {
		return fmt.Errorf("bad template: %w", err)
	}
	holder := reflect.TypeFor[Variables]()
	if found[2] == "Setup" {
		holder = reflect.TypeFor[spec.Setup]()
	}
	var names []string
	for field := range holder.Fields() {
		if field.IsExported() {
			names = append(names, "."+field.Name)
		}
	}
	return suggest.Unknown("variable", "."+found[1], names)
}
