package secret_test

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/internal/secret"
)

func setOf(values ...string) *secret.Set {
	var s secret.Set
	for _, value := range values {
		s.Add(value)
	}
	return &s
}

func TestAValueIsHiddenAsOtherLanguagesEncodeIt(t *testing.T) {
	s := setOf(`p@ss w/r"d&é'<1`)
	for _, form := range []string{
		`p@ss w/r"d&é'<1`, `P@SS W/R"D&é'<1`, `p@ss w/r\"d&é'<1`, `p@ss w/r\\\"d&é'<1`, `p@ss w/r\"d&\u00e9'<1`, `p@ss w\/r\"d&é'<1`,
		`p@ss w/r\"d\u0026é'\u003c1`, `p%40ss+w%2Fr%22d%26%C3%A9%27%3C1`, `p%40ss%20w/r%22d%26%c3%a9%27%3c1`, `p%40ss%20w%2Fr%22d%26%C3%A9'%3C1`,
		`p@ss w/r&quot;d&amp;é&#x27;&lt;1`, `p@ss w/r"d&é'\''<1`, `p@ss\ w/r\"d\&\é\'\<1`, "7040737320772F72226426C3A9273C31", "cEBzcyB3L3IiZCbDqSc8MQ",
	} {
		assert.Equal(t, "x=[secret];", s.Hide("x="+form+";"), form)
	}
}

func TestAValueIsHiddenInsideBase64(t *testing.T) {
	const value = "correct horse battery"
	for _, user := range []string{"a:", "ab:", "abc:"} {
		hidden := setOf(value).Hide(base64.StdEncoding.EncodeToString([]byte(user + value)))
		assert.Regexp(t, `^\w{3,6}\[secret\]\w?=*$`, hidden)
	}
}

func TestPiecesAndShortValues(t *testing.T) {
	s := setOf("first-line-of-a-key\nsecond-line\n", "pin7", "on", "https://me:hunter@logs.example.test", "secret")
	for text, want := range map[string]string{
		`it began "first-line-o"…`: `it began "[secret]"…`,
		"> second-line.":           "> [secret].",
		"pin7pin7 and xpin7":       "[secret] and x[secret]",
		"on and on":                "on and on",
		"bad password hunter":      "bad password [secret]",
		"a [secret] secret":        "a [secret] [secret]",
		"\xffpin7\xff":             "\xff[secret]\xff",
	} {
		assert.Equal(t, want, s.Hide(text))
	}
	assert.Equal(t, "pin7 [secret]", s.HideUnless("pin7 hunter", func(piece string) bool { return strings.HasPrefix(piece, "pin") }))
	err := s.HideError(fmt.Errorf("opening pin7: %w", fs.ErrNotExist))
	assert.Equal(t, "opening [secret]: file does not exist", err.Error())
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestNamesOfCredentials(t *testing.T) {
	for name, want := range map[string]bool{
		"API_TOKEN": true, "PGPASSWORD": true, "AWS_SECRET_ACCESS_KEY": true, "client.pem": true, "token": true,
		"tokenizer.py": false, "KEYBOARD": false, "BYPASS": false, "LANG": false,
	} {
		assert.Equal(t, want, secret.IsCredential(name), name)
	}
}
