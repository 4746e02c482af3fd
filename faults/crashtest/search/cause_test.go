package search_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

var (
	whereNames = map[search.Where]string{
		search.NoCrash: "no crash", search.AfterKill: "kill", search.OnExt4: "ext4", search.AllowedOnExt4: "allowed", search.NotOnExt4: "not ext4",
	}
	standingNames = map[search.Standing]string{search.Excused: " (excused)", search.Unproved: " (unproved)"}
)

func noNULs(p *process, acked []string) error {
	if strings.Contains(p.read("/log"), "\x00") {
		return errors.New("the log is corrupt")
	}
	return holdsAcked(p, acked)
}

func TestCauses(t *testing.T) {
	const replace = "write /t new; sync /t; rename /t /f; sync /; ack /f"
	allFaults := []search.FaultKind{search.IOError, search.ShortWrite, search.FullDisk}
	for _, c := range []struct {
		name, setup, workload string
		check                 func(*process, []string) error
		options               search.Options
		want                  []string
	}{
		{name: "a sound replacement", workload: replace},
		{name: "the same under posix, with faults", workload: replace, options: search.Options{Profile: faults.Posix, Faults: allFaults}},
		{
			name: "no sync before a rename", workload: "write /t new; rename /t /f; sync /; ack /f",
			want: []string{"ext4: a write to /t is not synced before the program renames /t to /f"},
		},
		{
			name: "no sync after a rename", workload: "write /t new; sync /t; rename /t /f; ack /f",
			want: []string{`ext4: the rename of /t to /f is not synced before the program promises "/f"`},
		},
		{
			name: "neither sync", workload: "write /t new; rename /t /f; ack /f",
			want: []string{
				"ext4: a write to /t is not synced before the program renames /t to /f",
				`ext4: the rename of /t to /f is not synced before the program promises "/f"`,
			},
		},
		{
			name: "a sync that comes too late", workload: "write /t new; rename /t /f; sync /f; sync /; ack /f",
			want: []string{"ext4: a write to /t is not synced before the program renames /t to /f"},
		},
		{
			name: "a rewrite in place", workload: "write /f new; sync /f; ack /f",
			want: []string{"kill: a crash after the program creates /f, and before it writes to /f, is not recovered from"},
		},
		{
			name: "a rewrite in place that is not synced either", workload: "write /f new; ack /f",
			want: []string{
				"kill: a crash after the program creates /f, and before it writes to /f, is not recovered from",
				`ext4: the truncation of /f is not synced before the program promises "/f"`,
			},
		},
		{
			name: "a power loss that only leads back to where a kill is bad", workload: "remove /f; write /t; write /f new; append /log x; sync /f; sync /",
			want: []string{"kill: a crash after the program removes /f, and before it writes to /f, is not recovered from"},
		},
		{
			name: "a sync that two later events need", workload: "write /t new; rename /t /f; sync /; ack /f; append /log x; ack x",
			check: func(p *process, acked []string) error {
				if len(acked) == 2 && p.read("/f") != "new" || p.read("/f") == "" {
					return errors.New("lost")
				}
				return nil
			},
			want: []string{"ext4: a write to /t is not synced before the program renames /t to /f"},
		},
		{
			name: "a promise ahead of the work", workload: "write /t new; sync /t; ack /f; rename /t /f; sync /",
			want: []string{`kill: a crash after the program promises "/f", and before it renames /t to /f, is not recovered from`},
		},
		{
			name: "a rename that another file's sync usually saves", workload: "write /t new; sync /t; rename /t /f; append /log x; sync /log; ack /f",
			want: []string{`allowed: the rename of /t to /f is not synced before the program promises "/f" (excused)`},
		},
		{
			name: "the same, judged by ext4", workload: "write /t new; sync /t; rename /t /f; append /log x; sync /log; ack /f",
			options: search.Options{Profile: faults.Ext4},
			want:    []string{`allowed: the rename of /t to /f is not synced before the program promises "/f"`},
		},
		{name: "a rename that the file's own sync saves on ext4", workload: "write /t new; sync /t; rename /t /f; sync /f; ack /f"},
		{
			name: "the same under posix", workload: "write /t new; sync /t; rename /t /f; sync /f; ack /f", options: search.Options{Profile: faults.Posix},
			want: []string{`not ext4: the rename of /t to /f is not synced before the program promises "/f"`},
		},
		{
			name: "a cause that posix shares with ext4", workload: "write /t new; rename /t /f; sync /; ack /f", options: search.Options{Profile: faults.Posix},
			want: []string{"ext4: a write to /t is not synced before the program renames /t to /f"},
		},
		{
			name: "a journal keeps the order", workload: "write /t new; rename /t /f; sync /; ack /f", options: search.Options{Profile: faults.Journal},
		},
		{name: "kills alone", workload: "write /t new; rename /t /f; ack /f", options: search.Options{KillsOnly: true}},
		{name: "a sound log", workload: repeated(30, "append /log #,; sync /log; ack #,"), check: holdsAcked},
		{
			name: "a log that never syncs", workload: repeated(9, "append /log #,; ack #,"), check: holdsAcked,
			want: []string{`ext4: a write to /log is not synced before the program promises "1,"`},
		},
		{
			name:     "one sync that is missing among a thousand",
			workload: repeated(700, "append /log #,; sync /log; ack #,") + "append /log x; ack x;" + repeated(300, "append /log #,; sync /log; ack #,"),
			check:    holdsAcked, options: search.Options{States: 30},
			want: []string{`ext4: a write to /log is not synced before the program promises "x"`},
		},
		{
			name: "a log that cannot drop a torn tail", workload: repeated(9, "append /log #,; sync /log; ack #,"), check: noNULs,
			want: []string{"ext4: a crash in the middle of a write to /log is not recovered from"},
		},
		{
			name: "a long write that a kill cuts short", workload: "append /log " + strings.Repeat("x", 5000), options: search.Options{KillsOnly: true},
			check: func(p *process, _ []string) error {
				if len(p.read("/log"))%5000 != 0 {
					return errors.New("half a record")
				}
				return nil
			},
			want: []string{"kill: a crash in the middle of a write to /log is not recovered from"},
		},
		{
			name: "both mistakes in one file", workload: "append /log a; ack a", check: noNULs,
			want: []string{
				`ext4: a write to /log is not synced before the program promises "a"`,
				"ext4: a crash in the middle of a write to /log is not recovered from",
			},
		},
		{
			name: "two mistakes in two files", workload: "append /log a; ack a; write /t new; rename /t /f; sync /",
			check: func(p *process, acked []string) error {
				return errors.Join(holdsAcked(p, acked), oldOrNew("/f")(p, acked))
			},
			want: []string{
				`ext4: a write to /log is not synced before the program promises "a"`,
				"ext4: a write to /t is not synced before the program renames /t to /f",
			},
		},
		{
			name: "a recovery that rewrites in place", workload: "append /log a; sync /log; ack a",
			check: func(p *process, acked []string) error {
				return errors.Join(holdsAcked(p, acked), p.do("write /log "+strings.Trim(p.read("/log"), "\x00")+"; sync /log"))
			},
			want: []string{"kill: in recovery, a crash after the program creates /log, and before it writes to /log, is not recovered from"},
		},
		{
			name: "a recovery that promises what a kill left pending", workload: "append /log a; sync /log; ack a",
			check: func(p *process, acked []string) error {
				if len(acked) == 0 && p.read("/log") == "a" {
					return p.do("ack a")
				}
				return holdsAcked(p, acked)
			},
			want: []string{`ext4: in recovery, a write to /log is not synced before the program promises "a"`},
		},
		{
			name: "a recovery that trusts a file which a kill left pending", workload: "write /t new; sync /t",
			check: func(p *process, _ []string) error {
				if p.read("/t") == "new" {
					return p.do("try remove /f")
				}
				return oldOrNew("/f")(p, nil)
			},
			want: []string{"ext4: in recovery, a write to /t is not synced before the program removes /f"},
		},
		{
			name: "a recovery after a power loss is judged by the chosen profile", workload: "append /log a", options: search.Options{Profile: faults.Posix},
			check: func(p *process, _ []string) error {
				if p.read("/log") == "\x00" && p.read("/f") == "old" {
					return p.do("write /b old; sync /b; remove /f")
				}
				if p.read("/f") != "old" && p.read("/b") != "old" {
					return errors.New("both are gone")
				}
				return nil
			},
			want: []string{"not ext4: in recovery, the creation of /b is not synced before the program removes /f"},
		},
		{
			name: "a check that uses up what it checks", workload: replace,
			check: func(p *process, acked []string) error {
				return errors.Join(oldOrNew("/f")(p, acked), p.do("remove /f"))
			},
		},
		{
			name: "a failed write that is ignored", workload: "try write /t new; sync /t; rename /t /f; sync /; ack /f",
			options: search.Options{Faults: []search.FaultKind{search.FullDisk}},
			want:    []string{"no crash: a full disk when the program writes to /t is not recovered from"},
		},
		{
			name: "a failed sync of a directory that is ignored", workload: "write /t new; sync /t; rename /t /f; try sync /; ack /f",
			options: search.Options{Faults: []search.FaultKind{search.IOError}},
			want:    []string{"ext4: an I/O error when the program syncs the directory / is not recovered from"},
		},
		{
			name: "a rewrite in place, and a promise that the check ignores", workload: "write /f new; ack other",
			want: []string{"kill: a crash after the program creates /f, and before it writes to /f, is not recovered from"},
		},
		{
			name: "a failed sync that is tried again", workload: "append /log a; try sync /log; sync /log; ack a", check: holdsAcked,
			options: search.Options{Faults: []search.FaultKind{search.IOError}},
			want:    []string{"ext4: an I/O error when the program syncs /log is not recovered from"},
		},
	} {
		for _, workers := range []int{1, 4} {
			t.Run(fmt.Sprintf("%s/%d", c.name, workers), func(t *testing.T) {
				p := &program{setup: "write /f old; write /log", workload: c.workload, check: c.check}
				if p.check == nil {
					p.check = oldOrNew("/f")
				}
				c.options.Workers = workers
				report, words := p.search(t, c.options)
				require.Nil(t, report.Control)
				var got []string
				for _, cause := range report.Causes {
					got = append(got, whereNames[cause.Where]+": "+words.Summary(cause)+standingNames[cause.Standing])
					assert.Equal(t, cause.Kind == search.MissingSync, cause.Confirmed() && cause.Cured == cause.States)
				}
				if workers == 1 {
					assert.ElementsMatch(t, c.want, got)
				}
				// Workers race for the example.
				assert.Len(t, got, len(c.want))
			})
		}
	}
}

func TestOneMistakeInManyFilesIsOneCause(t *testing.T) {
	names := []string{"/alpha", "/beta", "/gamma", "/delta"}
	p := &program{check: oldOrNew(names...)}
	for _, name := range names {
		p.setup += strings.ReplaceAll("write @ old;", "@", name)
		p.workload += strings.ReplaceAll("write @.tmp new; rename @.tmp @;", "@", name)
	}
	report, _ := p.search(t, search.Options{})
	require.Len(t, report.Causes, 1)
	assert.ElementsMatch(t, []string{"/alpha.tmp", "/beta.tmp", "/gamma.tmp", "/delta.tmp"}, report.Causes[0].Paths)
	assert.Equal(t, report.Coverage.Bad, report.Causes[0].Cured)
}

func TestACauseKeepsTheDiskOfItsExample(t *testing.T) {
	p := &program{setup: "write /f old", workload: "write /t new; rename /t /f", check: oldOrNew("/f")}
	report, _ := p.search(t, search.Options{})
	require.Len(t, report.Causes, 1)
	again := &process{Fs: report.Causes[0].Disk.AfterKill(faults.Options{}).Process(faults.ProcessOptions{})}
	assert.EqualError(t, p.check(again, nil), report.Causes[0].Failure)
}

func TestTheSameMistakeInTwoPlacesIsTwoCauses(t *testing.T) {
	p := &program{
		setup: "mkdir /refs; write /index old; write /refs/head old", check: oldOrNew("/index", "/refs/head"),
		workload: "write /index.lock new; rename /index.lock /index; write /refs/head.lock new; rename /refs/head.lock /refs/head",
	}
	report, _ := p.search(t, search.Options{})
	assert.Len(t, report.Causes, 2)
}

func TestATornWriteTellsWhichTearsDoHarm(t *testing.T) {
	// The write crosses a sector of the first block, and the end of that block.
	record := strings.Repeat("x", 600)
	for _, c := range []struct {
		fails       func(tail string) bool
		want        search.Tears
		insideBlock bool
	}{
		{func(tail string) bool { return tail != "" && tail != record }, search.PartMissing | search.AllNULs | search.PartNULs, false},
		{func(tail string) bool { return strings.Contains(tail, "\x00x") }, search.PartNULs, false},
		{func(tail string) bool { return tail == record[:84] }, search.PartMissing, true},
	} {
		p := &program{setup: "write /log " + strings.Repeat("o", 3500), workload: "append /log " + record + "; sync /log"}
		p.check = func(running *process, _ []string) error {
			if c.fails(running.read("/log")[3500:]) {
				return errors.New("torn")
			}
			return nil
		}
		report, _ := p.search(t, search.Options{})
		require.Len(t, report.Causes, 1)
		assert.Equal(t, c.want, report.Causes[0].Tears)
		assert.Equal(t, c.insideBlock, report.Causes[0].InsideBlock)
	}
}

func TestTheAdviceCoversEveryWriteAndTheFirstCallThatNeedsThem(t *testing.T) {
	p := &program{setup: "write /x x; write /y y; write /all", workload: "append /all x; append /all y; remove /x; remove /y"}
	p.check = func(p *process, _ []string) error {
		if all := p.read("/all"); p.read("/x") != "x" && !strings.HasPrefix(all, "x") || p.read("/y") != "y" && all != "xy" {
			return errors.New("lost")
		}
		return nil
	}
	report, words := p.search(t, search.Options{})
	require.Len(t, report.Causes, 1)
	assert.Contains(t, words.Cause(report.Causes[0]), "fix     fsync /all after call 2, and before it removes /x (call 3)")
}
