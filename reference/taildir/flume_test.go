package taildir_test

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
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
	assert.Regexp(t, "fits no followed file.*/logs/other", r.log.String())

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

func (r *rig) importFlume(name string, offset int) {
	r.kill()
	r.options.FlumePositions = fmt.Appendf(nil, `[{"inode":%d,"pos":%d,"file":%q}]`, r.inode(name), offset, abs(name))
}

func TestComingBackFromFlumeRepeatsNothing(t *testing.T) {
	for _, byFlume := range []string{"", "two\n"} {
		r := newRig(t, "*")
		r.options.Format.Multiline = regexp.MustCompile(`^\S`)
		r.write("app.log", "one\nheld\n")
		r.expect("one")
		r.write("app.log", byFlume+"three\n")
		r.importFlume("app.log", len("one\nheld\n"+byFlume))
		r.wait(time.Minute)
		r.expect("three")
		r.expectNoMore()
	}
}

func TestFlumePositionsNeverMoveAFileBackOrIntoNewContent(t *testing.T) {
	r := newRig(t, "*")
	r.write("app.log", "one\ntwo\n")
	r.expect("one", "two")
	r.importFlume("app.log", 4)
	r.expect()

	r.importFlume("app.log", 8)
	r.rewrite("app.log", "three\nfour\n")
	r.expect("three", "four")
}

func TestFlumeMayHaveReachedAFileThroughALink(t *testing.T) {
	r := newRig(t, "real/*")
	r.write("real/app.log", "old\nnew\n")
	r.link("real", "current")
	r.importFlume("current/app.log", 4)
	r.expect("new")
}

func TestFlumePositionsOutlastAFaultAtTheFirstScan(t *testing.T) {
	for _, op := range []faults.Op{faults.OpOpen, faults.OpRead, faults.OpStat, faults.OpReadDir} {
		r := newRig(t, "*")
		r.write("app.log", "old\nnew\n")
		r.importFlume("app.log", 4)
		fault := r.disk.Inject(faults.Rule{Op: op, UntilHealed: true})
		r.wait(time.Minute)
		r.kill()
		r.wait(time.Minute)
		require.NotEmpty(t, r.errs, op)
		fault.Heal()
		r.wait(time.Second)
		r.expect("new")
	}
}

func TestExportEscapesAsFlumeDoes(t *testing.T) {
	r := newRig(t, "*")
	r.write("=<>&'", "one\n")
	r.expect("one")
	exported, err := taildir.ExportFlume(r.marks)
	require.NoError(t, err)
	assert.Contains(t, string(exported), `,"pos":4,"file":"/logs/\u003d\u003c\u003e\u0026\u0027"}]`)
}
