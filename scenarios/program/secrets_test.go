package program

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func TestWhateverATemplateMakesOfASecretIsMasked(t *testing.T) {
	t.Setenv("A", "ab")
	for text, want := range map[string][2]string{
		`{{env "A"}} {{.State}}`:                            {"ab /s", "[secret] /s"},
		`{{"A" | env | printf "%x"}}`:                       {"6162", "[secret]"},
		`{{quote (slice (env "A") 1)}}`:                     {`"b"`, "[secret]"},
		`{{$a := env "A"}}{{$b := $a}}<{{$b}}>`:             {"<ab>", "<[secret]>"},
		`{{with env "A"}}-{{.}} {{$.State}}{{end}}`:         {"-ab /s", "-[secret] /s"},
		`{{if eq (env "A") "ab"}}{{.State}}{{else}}{{end}}`: {"/s", "/s"},
		`{{range .Files}}{{.}}={{len (env "A")}}{{end}}`:    {"f=2", "f=[secret]"},
		`{{or (env "NOT_SET_ANYWHERE") "usual"}}`:           {"usual", "usual"},
	} {
		for i, masked := range []bool{false, true} {
			got, err := (&variables{State: "/s", Files: []string{"f"}, masked: masked}).render(text)
			require.NoError(t, err)
			assert.Equal(t, want[i], got, text)
		}
	}
}

func TestABadTemplateDoesNotQuoteASecret(t *testing.T) {
	t.Setenv("A", "hunter2\xff")
	err := checkTemplate(`{{quote (env "A")}}`)
	require.ErrorContains(t, err, "is not UTF-8")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestSecretsAreKnownFromEveryBranchAndFromNames(t *testing.T) {
	t.Setenv("A", "hunter2")
	s := Secrets(nil, &subject.Program{Config: `{{if .Setup.CRI}}{{env "A"}}{{end}}`, Env: map[string]string{"API_KEY": "typed-in", "LEVEL": "debug"}})
	assert.Equal(t, "[secret] [secret] debug", s.Hide("hunter2 typed-in debug"))
	s = Secrets(&subject.Program{Command: []string{"--token=0123abcd", "https://me:pin7@host"}, Config: "password: 'wxyzwxyz'\ntoken_file /run/a-file\nsecret: false"})
	assert.Equal(t, "[secret] [secret] [secret] /run/a-file false", s.Hide("0123abcd pin7 wxyzwxyz /run/a-file false"))
}

func TestHidingChangesNoSoundRecord(t *testing.T) {
	t.Setenv("A", "line")
	t.Setenv("B", "hunter2")
	f := &folder{variables: variables{secrets: Secrets(&subject.Program{Config: `{{env "A"}}{{env "B"}}`})}}
	run := &Run{Run: script.Run{History: history.History{
		{Kind: history.Wrote, Data: []byte("a li")}, {Kind: history.Wrote, Data: []byte("ne\n")},
		{Kind: history.Delivered, Data: []byte("a line")}, {Kind: history.Delivered, Data: []byte("hunter2 a line")},
		{Kind: history.Returned, Records: [][]byte{[]byte("hunter2")}}, {Kind: history.Failed, Text: "bad hunter2"},
	}}}
	f.hide(run)
	h := run.History
	assert.Equal(t, []string{"a line", "[secret] a line", "[secret]", "bad [secret]"}, []string{string(h[2].Data), string(h[3].Data), string(h[4].Records[0]), h[5].Text})
}
