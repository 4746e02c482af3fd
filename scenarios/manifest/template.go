package manifest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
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
	// Isolated says that the program has a /run and a network of its own.
	Isolated bool
}

// A Renderer fills in a manifest's templates.
type Renderer struct {
	Variables
	// Secrets gains what a rendering takes from the environment.
	Secrets *secret.Set
	// Masked renders [secret.Mask] in place of all that is made from those values.
	Masked bool
}

// Watch sets the variables that say what to follow, from names relative to Logs.
func (r *Renderer) Watch(glob string, files []string) {
	dir, _ := doublestar.SplitPattern(glob)
	r.Glob, r.GlobDir, r.GlobName = filepath.Join(r.Logs, glob), filepath.Join(r.Logs, dir), filepath.Base(glob)
	r.Recursive, r.Files = strings.Contains(glob, "**"), nil
	for _, name := range files {
		r.Files = append(r.Files, filepath.Join(r.Logs, name))
	}
}

// filesArgument, as a whole argument, becomes one argument for each file.
var filesArgument = regexp.MustCompile(`^\{\{\s*\.Files\s*\}\}$`)

// Render fills in one template. Its error has no secret in it.
func (r *Renderer) Render(text string) (string, error) {
	filter := &secretFilter{secrets: cmp.Or(r.Secrets, &secret.Set{}), masked: r.Masked}
	t, err := parseTemplate(text, filter.env)
	if err != nil {
		return "", err
	}
	filter.install(t)
	var out strings.Builder
	err = t.Execute(&out, &r.Variables)
	return out.String(), filter.secrets.HideError(err)
}

func parseTemplate(text string, env func(name string) string) (*template.Template, error) {
	return template.New("").Funcs(template.FuncMap{"quote": quote, "list": quoteList, "env": env}).Parse(text)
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
func (r *Renderer) Arguments(command []string) ([]string, error) {
	var args []string
	for _, text := range command {
		if filesArgument.MatchString(text) {
			args = append(args, r.Files...)
			continue
		}
		arg, err := r.Render(text)
		if err != nil {
			return nil, fmt.Errorf("rendering the argument %q: %w", text, err)
		}
		if arg != "" || text == "" {
			args = append(args, arg)
		}
	}
	return args, nil
}

// checkTemplate renders a template once, so that a mistake shows before any run.
func checkTemplate(text string) error {
	_, err := (&Renderer{Variables: Variables{Files: []string{""}}}).Render(text)
	if err == nil {
		return nil
	}
	return cmp.Or(unknownVariable(text), fmt.Errorf("bad template: %w", err))
}

// unknownVariable names the first variable in a template that does not exist, or is nil.
func unknownVariable(text string) error {
	t, err := parseTemplate(text, os.Getenv)
	if err != nil {
		return nil //nolint:nilerr // The caller reports a syntax error.
	}
	// In a template that it defines, the dot may be anything.
	for _, a := range appendActions(nil, t.Root, nil) {
		for _, operand := range operandsOf(a.pipe) {
			if err := checkFields(reflect.TypeFor[Variables](), fieldPath(operand, a.dot)); err != nil {
				return err
			}
		}
	}
	return nil
}

// fieldPath returns the names that lead from [Variables] to an operand, or nil if it is no field.
func fieldPath(operand parse.Node, dot *action) []string {
	switch n := operand.(type) {
	case *parse.VariableNode:
		if n.Ident[0] == "$" {
			return n.Ident[1:]
		}
	case *parse.FieldNode:
		if dot == nil {
			return n.Ident
		}
		if outer := fieldPath(operandsOf(dot.pipe)[0], dot.dot); outer != nil {
			return slices.Concat(outer, n.Ident)
		}
	}
	return nil
}

func checkFields(holder reflect.Type, path []string) error {
	if len(path) == 0 || holder.Kind() != reflect.Struct {
		return nil
	}
	var known []string
	for field := range holder.Fields() {
		if field.Name == path[0] {
			return checkFields(field.Type, path[1:])
		}
		known = append(known, "."+field.Name)
	}
	return suggest.Unknown("variable", "."+path[0], known)
}
