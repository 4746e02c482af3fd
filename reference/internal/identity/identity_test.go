package identity_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/gen"
	"github.com/leanovate/gopter/prop"
	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

func Example() {
	var sample identity.Sample
	read, _ := sample.Take(strings.NewReader("one\ntwo\n"), 8)

	fmt.Println(sample.Matches(strings.NewReader("one\ntwo\nthree\n"), read))
	fmt.Println(sample.Matches(strings.NewReader("one\nsix\nseven\n"), read))
	fmt.Println(sample.Matches(strings.NewReader("one\n"), read))
	// Output:
	// true <nil>
	// false <nil>
	// false <nil>
}

func TestAFingerprintCoversBothEnds(t *testing.T) {
	const end = 3 * identity.Window
	content := bytes.Repeat([]byte("x"), end+1)
	var sample identity.Sample
	want, err := sample.Take(bytes.NewReader(content), end)
	require.NoError(t, err)

	for at, covered := range map[int]bool{
		0: true, identity.Window - 1: true, identity.Window: false,
		end - identity.Window - 1: false, end - identity.Window: true, end - 1: true, end: false,
	} {
		changed := bytes.Clone(content)
		changed[at] = 'y'
		same, err := sample.Matches(bytes.NewReader(changed), want)
		require.NoError(t, err)
		assert.Equal(t, covered, !same, "byte %d", at)
	}
}

func TestExtendingASampleEqualsTakingIt(t *testing.T) {
	properties := gopter.NewProperties(gopter.DefaultTestParametersWithSeed(1))
	properties.Property("same fingerprint", prop.ForAll(func(steps []int) bool {
		var content []byte
		var grown, taken identity.Sample
		for _, step := range steps {
			next := make([]byte, max(step, -step))
			if step < 0 {
				grown.ExtendHole(int64(len(next)))
			} else {
				rand.New(rand.NewSource(int64(step))).Read(next)
				grown.Extend(next)
			}
			content = append(content, next...)
			if same, err := taken.Matches(bytes.NewReader(content), grown.Fingerprint()); err != nil || !same {
				return false
			}
		}
		return true
	}, gen.SliceOfN(5, gen.IntRange(-1500, 1500))))
	properties.TestingRun(t, gopter.NewFormatedReporter(false, 100, t.Output()))
}

func TestALeadIsFixedByTheFirstLine(t *testing.T) {
	lead := func(text string) uint64 { return identity.Lead([]byte(text)) }
	long := strings.Repeat("x", identity.LeadSize)
	assert.Zero(t, lead("no line feed yet"))
	assert.Equal(t, lead("one\n"), lead("one\ntwo\n"))
	assert.NotEqual(t, lead("one\n"), lead("two\n"))
	assert.NotZero(t, lead(long))
	assert.Equal(t, lead(long), lead(long+"y\n"))
}

func TestAFailedReadIsNotAMismatch(t *testing.T) {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	defer writer.Close()

	_, err = new(identity.Sample).Matches(reader, identity.Fingerprint{End: 4})
	require.Error(t, err)
	assert.NotErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestStatusFollowsLinksAndDeletion(t *testing.T) {
	first, second := filepath.Join(t.TempDir(), "a"), filepath.Join(t.TempDir(), "b")
	file, err := os.Create(first)
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, os.Link(first, second))

	linked, err := identity.StatusOf(os.Stat(second))
	require.NoError(t, err)
	assert.EqualValues(t, 2, linked.Links)

	require.NoError(t, os.Remove(first))
	require.NoError(t, os.Remove(second))
	deleted, err := identity.StatusOf(file.Stat())
	require.NoError(t, err)
	assert.Equal(t, linked.Key, deleted.Key)
	assert.Zero(t, deleted.Links)

	_, err = identity.StatusOf(afero.NewMemMapFs().Stat("/"))
	assert.ErrorIs(t, err, identity.ErrNoInodes)
}
