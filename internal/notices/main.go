// Command notices prints the licence notices of all that is compiled into a program,
// for `make dist`. It reads them from the module cache and from Go's own tree.
//
//	notices OS/ARCH PACKAGE
package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	noticeName  = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents|authors)([-.]\w+)*$`)
	licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying)`)
)

func main() {
	err := errors.New("usage: notices OS/ARCH PACKAGE")
	if len(os.Args) == 3 {
		err = write(os.Stdout, os.Args[1], os.Args[2])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "notices:", err)
		os.Exit(1)
	}
}

// A component is a module or Go itself.
type component struct {
	root string
	// dirs are those of its compiled packages and all above them, since any of
	// them may have a notice of its own.
	dirs map[string]bool
}

func write(w io.Writer, platform, program string) error {
	components, err := compiledInto(platform, program)
	if err != nil {
		return err
	}
	text := "This program includes the following work, under these terms.\n"
	for _, name := range slices.Sorted(maps.Keys(components)) {
		notices, err := components[name].notices(name)
		if err != nil {
			return err
		}
		text += notices
	}
	_, err = io.WriteString(w, text)
	return err
}

func compiledInto(platform, program string) (map[string]component, error) {
	const format = `{{if .Standard}}Go	{{.Root}}	{{.Dir}}{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Version}}	{{.Module.Dir}}	{{.Dir}}{{end}}`
	system, architecture, _ := strings.Cut(platform, "/")
	list := exec.Command("go", "list", "-deps", "-f", format, program)
	list.Env, list.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+architecture), os.Stderr
	out, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("listing the packages of %s: %w", program, err)
	}
	components := map[string]component{}
	for line := range strings.Lines(string(out)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if len(fields) != 3 || fields[1] == "" {
			return nil, fmt.Errorf("go list does not say where this comes from: %q", line)
		}
		name, root := fields[0], fields[1]
		if components[name].root == "" {
			components[name] = component{root, map[string]bool{root: true}}
		}
		for dir := fields[2]; len(dir) > len(root); dir = filepath.Dir(dir) {
			components[name].dirs[dir] = true
		}
	}
	return components, nil
}

func (c component) notices(name string) (text string, err error) {
	licensed := false
	for _, dir := range slices.Sorted(maps.Keys(c.dirs)) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return "", err
		}
		for _, entry := range entries {
			if entry.IsDir() || !noticeName.MatchString(entry.Name()) || filepath.Ext(entry.Name()) == ".go" {
				continue
			}
			path := filepath.Join(dir, entry.Name())
			notice, err := os.ReadFile(path)
			if err != nil {
				return "", err
			}
			text += fmt.Sprintf("\n======== %s: %s\n\n%s\n", name, path[len(c.root)+1:], strings.TrimRight(string(notice), "\r\n"))
			licensed = licensed || dir == c.root && licenceName.MatchString(entry.Name())
		}
	}
	if !licensed {
		return "", fmt.Errorf("%s has no licence file in %s", name, c.root)
	}
	return text, nil
}
