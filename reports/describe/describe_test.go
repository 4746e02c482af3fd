package describe

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// constants lists those of a type in a package below scenarios: each by its string, or by
// its name if it has none. It reads the source, so that a new one cannot be forgotten here.
func constants(t *testing.T, pkg, typeName string) (found []string) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join("../../scenarios", pkg, "*.go"))
	require.NoError(t, err)
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		for _, declaration := range file.Decls {
			if block, ok := declaration.(*ast.GenDecl); ok && block.Tok == token.CONST {
				found = append(found, constantsIn(block, typeName)...)
			}
		}
	}
	require.NotEmpty(t, found, "%s.%s", pkg, typeName)
	return found
}

func constantsIn(block *ast.GenDecl, typeName string) (found []string) {
	ofType := false
	for _, each := range block.Specs {
		line := each.(*ast.ValueSpec)
		// A line with no value repeats the type of the one before.
		if len(line.Values) > 0 {
			name, _ := line.Type.(*ast.Ident)
			ofType = name != nil && name.Name == typeName
		}
		for i := 0; ofType && i < len(line.Names); i++ {
			text := line.Names[i].Name
			if len(line.Values) > 0 {
				if literal, ok := line.Values[i].(*ast.BasicLit); ok {
					text = strings.Trim(literal.Value, `"`)
				}
			}
			found = append(found, text)
		}
	}
	return found
}

func TestEveryReasonCodeHasWords(t *testing.T) {
	for _, code := range constants(t, "verdict", "Code") {
		text := Reason(&verdict.Reason{
			Code: verdict.Code(code), Text: "a text", Capability: spec.PowerLosses,
			Misses: []history.Miss{{}}, Cause: &verdict.Reason{Code: verdict.NothingOwed},
		})
		assert.NotContains(t, []string{"", code}, text, "Reason has no words for %s", code)
		assert.NotContains(t, text, "%!", code)
	}
}

func TestEveryCapabilityHasWords(t *testing.T) {
	for _, capability := range constants(t, "spec", "Capability") {
		assert.NotEmpty(t, capabilities[spec.Capability(capability)], capability)
	}
}

func TestEveryHazardHasWords(t *testing.T) {
	for _, hazard := range constants(t, "spec", "Hazard") {
		assert.NotEmpty(t, hazards[spec.Hazard(hazard)], hazard)
	}
}

// The kinds are numbered from 0, in the order of the source.
func TestEveryMissKindHasWords(t *testing.T) {
	for kind, name := range constants(t, "history", "MissKind") {
		assert.NotEmpty(t, misses[history.MissKind(kind)], name)
	}
}
