package program

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/manifest"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// checkout is a program in many files. HERE is the directory that they are in.
var checkout = map[string]string{
	"ci/mine.yaml": `name: mine
command: [./run.sh, "--rules={{.ProgramDir}}/rules.conf", "{{if .Setup.CRI}}{{.ProgramDir}}/cri.conf{{end}}", '{{env "EXTRA"}}']
env: {MAIN: "HERE/src/main.py", API_TOKEN: '{{env "API_TOKEN"}}'}
config: |
  include "HERE/conf.d"
  token_file HERE/token
sink: stdout
`,
	"ci/run.sh":           "#!/bin/sh\n# See NOTES.\nhere=$(dirname \"$0\")\n. \"$here/lib.sh\"\n\"$(dirname \"$0\")/../build/helper\" 2>>$here/errors\nexec on-the-path\n",
	"ci/lib.sh":           "cat HERE/deep.txt\n",
	"ci/rules.conf":       "include parsers/*.conf\n",
	"ci/parsers/a.conf":   "a",
	"ci/cri.conf":         "cri",
	"ci/errors":           "",
	"ci/NOTES":            "notes",
	"build/helper":        "#!/usr/bin/env python3\nimport sibling\n",
	"build/sibling.py":    "x = 1\n",
	"bin/on-the-path":     "#!/bin/sh\n",
	"deep.txt":            "deep",
	"extra.conf":          "extra",
	"token":               "one for each machine",
	"conf.d/10-a.conf":    "a",
	"src/main.py":         "import util\nfrom pkg.inner import x\n",
	"src/util.py":         "x = 1\n",
	"src/pkg/inner.py":    "x = 1\n",
	"src/test_nothing.py": "pass\n",
}

func inventoryOf(t *testing.T, dir string, edit func(name, text string) string) *Inventory {
	t.Helper()
	for name, text := range checkout {
		path, mode := filepath.Join(dir, name), os.FileMode(0o644)
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(edit(name, text), "HERE", dir)), mode))
	}
	t.Setenv("PATH", filepath.Join(dir, "bin"))
	t.Setenv("EXTRA", filepath.Join(dir, "extra.conf"))
	t.Setenv("API_TOKEN", dir)
	file := filepath.Join(dir, "ci/mine.yaml")
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	subj, err := manifest.Parse(file, text, nil)
	require.NoError(t, err)
	subj.Program.Manifest = file
	return TakeInventory(subj)
}

func digestsOf(t *testing.T, inv *Inventory) []spec.FileDigest {
	t.Helper()
	digests, err := inv.Digests()
	require.NoError(t, err)
	return digests
}

func unedited(_, text string) string { return text }

func TestAnInventoryChangesWithAnyPartOfTheProgramAndNothingElse(t *testing.T) {
	usual := digestsOf(t, inventoryOf(t, t.TempDir(), unedited))
	assert.Equal(t, usual, digestsOf(t, inventoryOf(t, filepath.Join(t.TempDir(), "another machine", "checkout"), unedited)))
	for edited := range checkout {
		now := digestsOf(t, inventoryOf(t, t.TempDir(), func(name, text string) string {
			if name == edited {
				return text + "claims: {ordered: true}\n"
			}
			return text
		}))
		irrelevant := edited == "ci/NOTES" || edited == "token" || edited == "src/test_nothing.py"
		assert.Equal(t, irrelevant, assert.ObjectsAreEqual(usual, now), edited)
	}
	assert.Equal(t, usual, digestsOf(t, inventoryOf(t, t.TempDir(), func(_, text string) string {
		return strings.Replace(text, "name: mine", "# A comment.\nname:   mine\nsummary: Mine.", 1)
	})))
}

func TestFilesThatChangeDuringARun(t *testing.T) {
	dir := t.TempDir()
	inv := inventoryOf(t, dir, unedited)
	before := digestsOf(t, inv)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "ci/errors"), []byte("its own output"), 0o644))
	assert.Len(t, digestsOf(t, inv), len(before)-1)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "build/helper"), []byte("another build"), 0o755))
	_, err := inv.Digests()
	assert.ErrorContains(t, err, "helper changed during the run")
}

func TestAnExecutableCountsByItsCodeAndData(t *testing.T) {
	original, _ := os.ReadFile("/bin/sh")
	binary, err := elf.NewFile(bytes.NewReader(original))
	if err != nil || binary.Section(".note.gnu.build-id") == nil {
		t.Skip("/bin/sh is no ELF file with a build ID")
	}
	digest := func(section, appended string) string {
		data, path := append(bytes.Clone(original), appended...), filepath.Join(t.TempDir(), "program")
		if s := binary.Section(section); section != "" {
			data[s.Offset+s.Size-1]++
		}
		require.NoError(t, os.WriteFile(path, data, 0o755))
		sum, _ := new(Inventory).digest(path)
		return sum
	}
	usual := digest("", "")
	assert.Equal(t, usual, digest(".note.gnu.build-id", ""))
	for _, other := range []string{digest(".text", ""), digest(".rodata", ""), digest(".data", ""), digest("", "a script")} {
		assert.NotEqual(t, usual, other)
	}
}

// Saved results hold the digest, so a new field of Subject or Program must not change it.
func TestTheDigestOfAManifestStaysTheSameAcrossReleases(t *testing.T) {
	inventory := TakeInventory(&subject.Subject{Name: "a", Program: &subject.Program{Command: []string{"no-such-program"}}})
	assert.Equal(t, "1e9ae2562a2d1b76", inventory.own.Digest)
}
