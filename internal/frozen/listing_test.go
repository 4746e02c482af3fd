package frozen_test

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/shipwreck/shipwreck/"

// A listing has a line for each thing that a program can depend on. Parameters go
// without their names, which are free to change.
type listing struct {
	lines []string
	// nameless are the hidden types that appear in a line.
	nameless []string
	// aliases are the public names of internal types.
	aliases map[*types.TypeName]*types.TypeName
	pkg     *types.Package
}

func isPublic(path string) bool { return !strings.Contains(path+"/", "/internal/") }

// load reads the compiler's export data, which a test run has mostly built already.
func load(t *testing.T, pattern string) (public []*types.Package) {
	t.Helper()
	goList := func(args ...string) []string {
		out, err := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...).Output()
		require.NoError(t, err)
		return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
	}
	paths := goList("-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, pattern)
	paths = slices.DeleteFunc(paths, func(path string) bool { return !isPublic(path) })
	exports := map[string]string{}
	for _, line := range goList(append([]string{"-export", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...) {
		path, file, _ := strings.Cut(line, " ")
		exports[path] = file
	}
	from := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for _, path := range paths {
		pkg, err := from.Import(path)
		require.NoError(t, err)
		public = append(public, pkg)
	}
	return public
}

func exported(pkg *types.Package) (objects []types.Object) {
	for _, name := range pkg.Scope().Names() {
		if token.IsExported(name) {
			objects = append(objects, pkg.Scope().Lookup(name))
		}
	}
	return objects
}

func list(t *testing.T, pattern string) *listing {
	t.Helper()
	l := &listing{aliases: map[*types.TypeName]*types.TypeName{}}
	packages := load(t, pattern)
	for _, pkg := range packages {
		for _, object := range exported(pkg) {
			name, isType := object.(*types.TypeName)
			named, isNamed := types.Unalias(object.Type()).(*types.Named)
			if isType && isNamed && name.IsAlias() && !isPublic(named.Obj().Pkg().Path()) && l.aliases[named.Obj()] == nil {
				l.aliases[named.Obj()] = name
			}
		}
	}
	for _, l.pkg = range packages {
		for _, object := range exported(l.pkg) {
			l.object(object)
		}
	}
	return l
}

func (l *listing) add(format string, args ...any) {
	l.lines = append(l.lines, strings.TrimPrefix(l.pkg.Path(), module)+": "+fmt.Sprintf(format, args...))
}

func (l *listing) object(object types.Object) {
	switch o := object.(type) {
	case *types.Const:
		if kind := l.spell(o.Type()); kind == "untyped int" || kind == "time.Duration" {
			// Limits, defaults and the versions of formats may move.
			l.add("%s const %s", o.Name(), kind)
		} else {
			l.add("%s const %s = %s", o.Name(), kind, o.Val().ExactString())
		}
	case *types.Var:
		l.add("%s var %s", o.Name(), l.spell(o.Type()))
	case *types.Func:
		l.add("%s %s", o.Name(), l.spell(o.Type()))
	case *types.TypeName:
		if named, ok := types.Unalias(o.Type()).(*types.Named); ok && (named.Obj() == o || l.aliases[named.Obj()] == o) {
			l.members(o.Name(), named)
		} else {
			l.add("%s type = %s", o.Name(), l.spell(o.Type()))
		}
	}
}

func (l *listing) members(name string, named *types.Named) {
	switch underlying := named.Underlying().(type) {
	case *types.Struct:
		l.add("%s type struct", name)
		for i := range underlying.NumFields() {
			l.field(name, underlying.Field(i), reflect.StructTag(underlying.Tag(i)))
		}
	case *types.Interface:
		// One line names all the methods, since a new one breaks every implementation.
		var methods []string
		for method := range underlying.Methods() {
			methods = append(methods, method.Name())
			l.add("%s.%s method %s", name, method.Name(), l.spell(method.Type()))
		}
		l.add("%s type interface{%s}", name, strings.Join(methods, ", "))
	default:
		l.add("%s type %s", name, l.spell(underlying))
	}
	for method := range types.NewMethodSet(types.NewPointer(named)).Methods() {
		if method.Obj().Exported() {
			receiver := "*"
			if types.NewMethodSet(named).Lookup(nil, method.Obj().Name()) != nil {
				receiver = ""
			}
			l.add("%s.%s %smethod %s", name, method.Obj().Name(), receiver, l.spell(method.Type()))
		}
	}
}

func (l *listing) field(owner string, field *types.Var, tag reflect.StructTag) {
	if !field.Exported() {
		return
	}
	kind, key := "field", ""
	if field.Embedded() {
		kind = "embedded"
	}
	if name, _, _ := strings.Cut(tag.Get("json"), ","); name != "" {
		key = " json:" + name
	}
	l.add("%s.%s %s %s%s", owner, field.Name(), kind, l.spell(field.Type()), key)
}

// spell writes a type as a user would, with internal types under their public names.
func (l *listing) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return l.named(t)
	case *types.Pointer:
		return "*" + l.spell(t.Elem())
	case *types.Slice:
		return "[]" + l.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), l.spell(t.Elem()))
	case *types.Map:
		return "map[" + l.spell(t.Key()) + "]" + l.spell(t.Elem())
	case *types.Signature:
		return l.signature(t)
	default:
		return types.TypeString(t, (*types.Package).Name)
	}
}

func (l *listing) named(t *types.Named) string {
	name := t.Obj()
	if alias := l.aliases[name]; alias != nil {
		name = alias
	}
	text := name.Name()
	if name.Pkg() == nil {
		return text
	}
	if name.Pkg() != l.pkg {
		text = name.Pkg().Name() + "." + text
	}
	if !name.Exported() || !isPublic(name.Pkg().Path()) {
		l.nameless = append(l.nameless, text+" in "+l.pkg.Path())
	}
	for argument := range t.TypeArgs().Types() {
		text += "[" + l.spell(argument) + "]"
	}
	return text
}

func (l *listing) signature(s *types.Signature) string {
	each := func(tuple *types.Tuple) (spelt []string) {
		for v := range tuple.Variables() {
			spelt = append(spelt, l.spell(v.Type()))
		}
		return spelt
	}
	text, parameters, results := "func", each(s.Params()), each(s.Results())
	for parameter := range s.TypeParams().TypeParams() {
		text += fmt.Sprintf("[%s %s]", parameter, l.spell(parameter.Constraint()))
	}
	if last := len(parameters) - 1; s.Variadic() {
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	text += "(" + strings.Join(parameters, ", ") + ")"
	if len(results) > 1 {
		return text + " (" + strings.Join(results, ", ") + ")"
	}
	return strings.TrimSpace(text + " " + strings.Join(results, ""))
}
