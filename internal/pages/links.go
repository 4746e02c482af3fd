package main

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	fenced    = regexp.MustCompile("(?ms)^```.*?^```")
	codeSpan  = regexp.MustCompile("`[^`\n]*`")
	linkEnd   = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	scheme    = regexp.MustCompile(`^[a-z]+:`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// A link leads to a file or a directory, named from the root, and perhaps to a heading in it.
type link struct{ path, anchor string }

func isPage(name string) bool { return path.Ext(name) == ".md" }

// prose returns a page without its blocks of code.
func prose(root fs.FS, page string) (string, error) {
	text, err := fs.ReadFile(root, page)
	return fenced.ReplaceAllString(string(text), ""), err
}

// links returns a page's links and images, except those to other sites.
func links(root fs.FS, page string) ([]link, error) {
	text, err := prose(root, page)
	var found []link
	for _, match := range linkEnd.FindAllStringSubmatch(codeSpan.ReplaceAllString(text, ""), -1) {
		switch target, anchor, _ := strings.Cut(match[1], "#"); {
		case scheme.MatchString(target):
		case target == "":
			found = append(found, link{page, anchor})
		case path.IsAbs(target):
			return nil, fmt.Errorf("%s: the link to %s is not relative, so it would not work in an archive", page, target)
		default:
			found = append(found, link{path.Join(path.Dir(page), target), anchor})
		}
	}
	return found, err
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(root fs.FS, page string) ([]string, error) {
	text, err := prose(root, page)
	var names []string
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		slug := strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		name := slug
		for n := 1; slices.Contains(names, name); n++ {
			name = fmt.Sprintf("%s-%d", slug, n)
		}
		names = append(names, name)
	}
	return names, err
}

// follow says why a link is dead, if it is.
func follow(root fs.FS, l link) error {
	if _, err := fs.Stat(root, l.path); err != nil || l.anchor == "" {
		return err
	}
	names, err := anchors(root, l.path)
	if err == nil && !slices.Contains(names, l.anchor) {
		err = fmt.Errorf("%s has no heading #%s", l.path, l.anchor)
	}
	return err
}
