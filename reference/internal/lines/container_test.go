package lines_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/internal/lines"
)

func entry(escaped, stream string) string {
	return fmt.Sprintf(`{"log":"%s","stream":"%s"}`+"\n", escaped, stream)
}

func TestDockerMessagesSurviveARestartAtAnyByte(t *testing.T) {
	file := entry("1 be", "stderr") + entry(`2 other\n`, "stdout") + entry(`gun \u00e9\n`, "stderr") + entry(`\u0009at 上\n`, "stderr") + entry("3", "stdout")
	for step := 1; step <= 6; step++ {
		f, err := readInSteps(t, lines.Format{Docker: true, Multiline: dated}, []byte(file), step)
		require.NoError(t, err)
		require.Equal(t, []string{"2 other", "3", "1 begun é\n\tat 上"}, f.bodies)
	}
}

func TestAFullFragmentOfEscapesFitsUnderTheLeastLimit(t *testing.T) {
	const fragment = 16 << 10
	f := newTail(t, lines.Format{Docker: true, MaxLine: 4})
	require.NoError(t, f.read(entry(strings.Repeat(`\u003c`, fragment), "stdout")+entry(`\n`, "stdout"), false))
	require.Equal(t, strings.Repeat("<", fragment), strings.Join(f.bodies, ""))
}

func TestHandOverKeepsAContainersMultilineRecordWhole(t *testing.T) {
	format := lines.Format{CRI: true, Multiline: dated}
	first, second, next := newTail(t, format), newTail(t, format), newTail(t, format)
	require.NoError(t, first.read("1 stderr F 1 panic\n", false))
	require.NoError(t, second.read("1 stderr F 2 late\n", false))
	first.cursor, next.cursor = lines.HandOver(first.cursor, next.cursor)
	second.cursor, next.cursor = lines.HandOver(second.cursor, next.cursor)
	require.False(t, first.cursor.HoldsGroup())
	require.True(t, second.cursor.HoldsGroup(), "a second record is neither dropped nor joined to the first")
	require.NoError(t, next.read("1 stderr F at main\n", true))
	require.Equal(t, []string{"1 panic\nat main"}, next.bodies)
}
