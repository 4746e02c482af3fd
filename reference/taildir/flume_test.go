package taildir_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/taildir"
)

func TestFlumePositionsAreAppliedOnce(t *testing.T) {
	r := newRig(t, "*")
	for _, name := range []string{"a=b", "moved", "short", "torn"} {
		r.write(name, "old\n"+name+"\n")
	}
	r.options.FlumePositions = fmt.Appendf(nil,
		`[{"inode":%d,"pos":4,"file":"/logs/a\u003db"},{"inode":%d,"pos":4,"file":"/logs/other"},`+
			`{"inode":%d,"pos":99,"file":"/logs/short"},{"inode":%d,"po`+"\x00\x00",
		r.inode("a=b"), r.inode("moved"), r.inode("short"), r.inode("torn"))
	r.expect("a=b", "old", "moved", "old", "short", "old", "torn")
	assert.Contains(t, r.log.String(), "cut short")

	r.kill()
	r.rewrite("a=b", "new\nfile\n")
	r.expect("new", "file")
}

func TestExportedPositionsResumeWhereShippingStopped(t *testing.T) {
	r := newRig(t, "*")
	r.options.Format.Multiline = regexp.MustCompile(`^\S`)
	r.write("app.log", "one\ntwo\n")
	r.write("archive", gzipped("zero\n"))
	r.expect("one")
	exported, err := taildir.ExportFlume(r.marks)
	require.NoError(t, err)
	assert.JSONEq(t, fmt.Sprintf(`[{"inode":%d,"pos":4,"file":"/logs/app.log"}]`, r.inode("app.log")), string(exported))

	r.kill()
	r.remove("archive")
	clear(r.marks)
	r.options.Format, r.options.FlumePositions, r.options.SkipToEnd = taildir.Format{}, exported, true
	r.expect("two")
}

func TestExportingNothingIsAnEmptyArray(t *testing.T) {
	exported, err := taildir.ExportFlume(nil)
	require.NoError(t, err)
	assert.Equal(t, "[]", string(exported))
}
