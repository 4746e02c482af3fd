package program

import (
	"archive/zip"
	"bufio"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// The test binary is also a driver that stores nothing, and writes a byte at once after each
// answer to an append or a read.
func init() {
	if len(os.Args) != 3 || os.Args[1] != "hasty-log" {
		return
	}
	file, err := os.OpenFile(filepath.Join(os.Args[2], "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	fmt.Println("shipwreck-log 1")
	for requests := bufio.NewScanner(os.Stdin); err == nil && requests.Scan(); {
		words := strings.Fields(requests.Text())
		fmt.Println(words[0], map[bool]string{true: "ok 0", false: "ok"}[words[1] == "append"])
		if words[1] == "append" || words[1] == "read" {
			_, err = file.WriteString(".")
		}
	}
	os.Exit(1)
}

func record(t *testing.T, steps string) *Run {
	t.Helper()
	if err := machine.Available(); err != nil && os.Getenv("SHIPWRECK_NO_SKIP") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	program := &subject.Program{Log: true, NoTrim: true, Command: []string{"{{.Shipwreck}}", "hasty-log", "{{.State}}"}}
	run, err := Case{Script: mustParse(steps), Subject: &subject.Subject{Program: program}, Mounted: true, Plan: machine.Harsh(1), records: true}.Play(t.Context())
	require.NoError(t, err)
	require.Nil(t, run.Invalid)
	return run
}

func TestAPointCountsEveryAnswerThatWasWrittenBeforeIt(t *testing.T) {
	run := record(t, "start\nappend 50\nclients 8 calls=100\n")
	require.Len(t, run.recorded.stretches, 1)
	s, writes := run.recorded.stretches[0], 0
	for _, point := range s.Points {
		if point.Next.Op != faults.OpWrite {
			continue
		}
		answers, trimming := 0, map[int]bool{}
		for _, e := range run.History[:s.began+point.Mark] {
			if e.Kind.IsCall() {
				trimming[e.Client] = e.Kind == history.TrimCalled
			} else if e.Kind == history.Returned && !trimming[e.Client] {
				answers++
			}
		}
		writes++
		require.Equal(t, writes, answers)
	}
	assert.Greater(t, writes, 100)
}

func TestAStretchEndsOnlyWhereTheScenarioChangesTheDisk(t *testing.T) {
	run := record(t, "start\nappend 2\nkill\nstart\nappend 2\npowerloss\nstart\n")
	require.Len(t, run.recorded.stretches, 2)
	first, second := run.recorded.stretches[0], run.recorded.stretches[1]
	powerLost := run.History.Index(history.PowerLost)
	assert.Equal(t, powerLost, first.began+first.Points[len(first.Points)-1].Mark)
	assert.Greater(t, second.began, powerLost)
	assert.Len(t, prefix(&run.Run, powerLost).Crashes, 1)
	assert.Len(t, prefix(&run.Run, second.began).Crashes, 2)
}

func kindsOf(events history.History) (kinds []history.Kind) {
	for _, e := range events {
		kinds = append(kinds, e.Kind)
	}
	return kinds
}

func TestACrashHealsFaultsAndAllowsForWhatAMappingMayHold(t *testing.T) {
	disk := faults.New(faults.Options{})
	before := disk.Crash()
	require.NoError(t, disk.Process(faults.ProcessOptions{}).Mkdir("/stored", 0o755))
	run := &verdict.Run{Run: history.Run{History: history.History{{Kind: history.Impaired}, {Kind: history.AppendCalled}, {Kind: history.Returned}}}}
	for stores, want := range map[bool][]history.Kind{
		false: {history.Impaired, history.Killed, history.Healed},
		true:  {history.Impaired, history.AppendCalled, history.Killed, history.Healed},
	} {
		recording := faults.Recording{Points: []faults.Point{{Crash: before, Mark: 1, Stores: stores}, {Crash: disk.Crash(), Mark: 3}}}
		assert.Equal(t, want, kindsOf(newRecordedRun(run, &stretch{Recording: recording}).crashed(1, 1, verdict.Crash{}).History))
	}
	assert.Equal(t, history.AppendCalled, run.History[1].Kind)
	handedOver := &stretch{Recording: faults.Recording{Points: []faults.Point{{Crash: disk.Crash(), Mark: 3}}}}
	assert.Equal(t, []history.Kind{history.AppendCalled, history.Killed}, kindsOf(newRecordedRun(run, handedOver).crashed(0, 1, verdict.Crash{}).History))
}

func recoveryOf(t *testing.T, content string) *verdict.Run {
	t.Helper()
	disk := faults.New(faults.Options{})
	files := disk.Process(faults.ProcessOptions{})
	require.NoError(t, files.Mkdir("/state", 0o755))
	require.NoError(t, afero.WriteFile(files, "/state/log\xff", []byte(content), 0o400))
	return &verdict.Run{
		Run: history.Run{History: history.History{
			{Kind: history.AppendCalled, Client: 2, Records: [][]byte{{0, 0xff}, {}}}, {Kind: history.Returned, Client: 2, Offset: 7}, {Kind: history.PowerLost},
			{Kind: history.Opening},
		}},
		Crashes:  []verdict.Crash{{State: disk.PowerLoss(), Unobserved: []faults.Kind{faults.Hole}}},
		Recovery: &verdict.Recovery{Disk: disk.Crash(), Began: 3, Dir: "/tmp/shipwreck-1"},
	}
}

func TestASavedRecoveryKeepsItsDiskItsHistoryAndItsExcuses(t *testing.T) {
	run, policy := recoveryOf(t, "data"), verdict.Policy{ThirdParty: true}
	packed, err := SaveRecovery(&subject.Program{}, policy, run)
	require.NoError(t, err)
	loaded, err := loadRecovery(packed, &subject.Program{Log: true}, faults.Ext4)
	require.NoError(t, err)
	assert.Equal(t, run.History[:3], loaded.History)
	assert.Equal(t, run.Recovery.Disk.Digest(), loaded.Recovery.Disk.Digest())
	assert.Equal(t, []*verdict.Excuse{{Unobserved: []faults.Kind{faults.Hole}, At: 2}}, policy.Excuses(loaded))
}

func TestADiskWithASecretIsNotSaved(t *testing.T) {
	t.Setenv("LOG_TOKEN", "hunter2hunter2")
	program := &subject.Program{Command: []string{"log", `{{env "LOG_TOKEN"}}`}}
	packed, err := SaveRecovery(program, verdict.Policy{}, recoveryOf(t, "key=hunter2hunter2"))
	require.NoError(t, err)
	assert.Nil(t, packed)
}

func TestADamagedImageIsRefused(t *testing.T) {
	for want, file := range map[string][2]string{
		"path escapes":        {"../beside", ""},
		"it has no run.json":  {"other", ""},
		"it has version 3":    {savedRunName, `{"version":3,"events":0}`},
		"event 0 is none":     {savedRunName, `{"version":1,"events":[{"kind":"append"}]}`},
		"outside the history": {savedRunName, `{"version":1,"excuses":[{"at":1}]}`},
		"image.json":          {savedRunName, `{"version":1}`},
	} {
		var packed bytes.Buffer
		out := zip.NewWriter(&packed)
		content, err := out.Create(file[0])
		require.NoError(t, err)
		_, err = content.Write([]byte(file[1]))
		require.NoError(t, err)
		require.NoError(t, out.Close())
		_, err = loadRecovery(packed.Bytes(), &subject.Program{Log: true}, faults.Ext4)
		require.ErrorContains(t, err, want)
	}
}
