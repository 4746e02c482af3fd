package script_test

import (
	"fmt"

	"github.com/shipwreck/shipwreck/scenarios/script"
)

func ExampleNewLanguage() {
	loudly := script.Flag("loudly")
	language := script.NewLanguage(script.Dialect{Name: "a greeter", Verbs: map[string]script.Verb{
		"greet": {Usage: "NAME", Options: []*script.Option{loudly}, Read: func(a *script.Args, s *script.Step) { s.Word = a.Text() }},
	}})
	s, err := language.Parse("hello", []byte("start\ngreet world loudly\nkill\n"))
	if err != nil {
		panic(err)
	}
	fmt.Println(s.Kind, s.Steps[1].Word, s.Steps[1].Given(loudly))
	_, err = language.Parse("typo", []byte("greet world loudy\n"))
	fmt.Println(err)
	// Output:
	// a greeter world true
	// typo:1: unknown option "loudy"; did you mean "loudly"?
}
