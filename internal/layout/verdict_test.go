package layout_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// namesAVerdict reports whether an expression is one of spec's five constants.
func namesAVerdict(e ast.Expr) bool {
	name, ok := e.(*ast.SelectorExpr)
	return ok && slices.Contains([]string{"Pass", "Fail", "Limit", "Unsupported", "Inconclusive"}, name.Sel.Name)
}

// setsAVerdict reports whether a node stores one of them in a field named Verdict.
func setsAVerdict(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.KeyValueExpr:
		key, ok := n.Key.(*ast.Ident)
		return ok && key.Name == "Verdict" && namesAVerdict(n.Value)
	case *ast.AssignStmt:
		return slices.ContainsFunc(n.Rhs, namesAVerdict) && slices.ContainsFunc(n.Lhs, func(e ast.Expr) bool {
			field, ok := e.(*ast.SelectorExpr)
			return ok && field.Sel.Name == "Verdict"
		})
	default:
		return false
	}
}

// A benchmark's figure has a verdict too, which says only whether its records were verified.
func TestOneFileGivesCasesTheirVerdicts(t *testing.T) {
	const root = "../.."
	var found []string
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join(root, name), nil, parser.SkipObjectResolution)
		if err == nil && slices.ContainsFunc(slices.Collect(ast.Preorder(file)), setsAVerdict) {
			found = append(found, name)
		}
		return err
	}))
	assert.Equal(t, []string{"bench/internal/measure/measure.go", "scenarios/verdict/decide.go"}, found)
}
