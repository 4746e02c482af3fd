package manifest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func TestWhateverATemplateMakesOfASecretIsMasked(t *testing.T) {
	t.Setenv("A", "ab")
	for text, want := range map[string][2]string{
		`{{env "A"}} {{.State}}`:                                       {"ab /s", "[secret] /s"},
		`{{"A" | env | printf "%x"}}`:                                  {"6162", "[secret]"},
		`{{quote (slice (env "A") 1)}}`:                                {`"b"`, "[secret]"},
		`{{$a := env "A"}}{{$b := $a}}<{{$b}}>`:                        {"<ab>", "<[secret]>"},
		`{{with env "A"}}-{{.}} {{$.State}}{{end}}`:                    {"-ab /s", "-[secret] /s"},
		`{{if eq (env "A") "ab"}}{{.State}}{{else}}{{end}}`:            {"/s", "/s"},
		`{{range .Files}}{{.}}={{len (env "A")}}{{end}}`:               {"f=2", "f=[secret]"},
		`{{define "t"}}{{env "A"}}{{end}}{{template "t"}}`:             {"ab", "[secret]"},
		`{{define "t"}}{{.}}{{$}}{{end}}{{template "t" env "A"}}`:      {"abab", "[secret][secret]"},
		`{{define "t"}}{{.}}{{end}}{{template "t" .State}}{{env "A"}}`: {"/sab", "/s[secret]"},
		`{{$a := ""}}{{range 2}}{{$a}}{{$a = env "A"}}{{end}}`:         {"ab", "[secret]"},
		`{{or (env "NOT_SET_ANYWHERE") "usual"}}`:                      {"usual", "usual"},
	} {
		for i, masked := range []bool{false, true} {
			got, err := (&Renderer{Variables: Variables{State: "/s", Files: []string{"f"}}, Masked: masked}).Render(text)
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
