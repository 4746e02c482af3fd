package proc

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"text/template"

	"github.com/shipwreck/shipwreck/internal/suggest"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// variables are what a manifest's templates may name.
type variables struct {
	Logs, Glob, State, Config string
	SinkHost                  string
	SinkPort                  int
	SinkFile                  string
	// Files are the paths in the scenario that the glob matches.
	Files []string
	// Shipwreck is the running binary.
	Shipwreck string
	Setup     spec.Setup
}

// filesArgument, as a whole argument, becomes one argument for each file.
var filesArgument = regexp.MustCompile(`^\{\{\s*\.Files\s*\}\}$`)

func (v *variables) render(text string) (string, error) {
	t, err := template.New("").Parse(text)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = t.Execute(&out, v)
	return out.String(), err
}

// arguments renders a command. An argument that a template leaves empty is
// dropped, so that a flag can depend on the scenario.
func (v *variables) arguments(command []string) ([]string, error) {
	var args []string
	for _, text := range command {
		if filesArgument.MatchString(text) {
			args = append(args, v.Files...)
			continue
		}
		arg, err := v.render(text)
		if err != nil {
			return nil, fmt.Errorf("rendering the argument %q: %w", text, err)
		}
		if arg != "" || text == "" {
			args = append(args, arg)
		}
	}
	return args, nil
}

var unknownField = regexp.MustCompile(`can't evaluate field (\w+) in type \S*?(variables|Setup)`)

func checkTemplate(text string) error {
	_, err := (&variables{Files: []string{""}}).render(text)
	if err == nil {
		return nil
	}
	found := unknownField.FindStringSubmatch(err.Error())
	if found == nil {
		return fmt.Errorf("bad template: %w", err)
	}
	holder := reflect.TypeFor[variables]()
	if found[2] == "Setup" {
		holder = reflect.TypeFor[spec.Setup]()
	}
	var names []string
	for field := range holder.Fields() {
		names = append(names, "."+field.Name)
	}
	return suggest.Unknown("variable", "."+found[1], names)
}
