package cli

import (
	"errors"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/shipwreck/shipwreck/internal/suggest"
)

// A parsedValue is a flag that is checked as it is read. The libraries take zero
// for "the default", so a zero that a user typed has to be refused here.
type parsedValue[T any] struct {
	target     *T
	text, kind string
	parse      func(string) (T, error)
}

func (v *parsedValue[T]) String() string { return v.text }
func (v *parsedValue[T]) Type() string   { return v.kind }

func (v *parsedValue[T]) Set(text string) (err error) {
	v.text = text
	*v.target, err = v.parse(text)
	return err
}

// ParsedFlag defines a flag. An empty initial text leaves the target as it is.
func ParsedFlag[T any](flags *pflag.FlagSet, target *T, name, initial, kind, usage string, parse func(string) (T, error)) {
	value := &parsedValue[T]{target: target, kind: kind, parse: parse}
	if initial != "" {
		if err := value.Set(initial); err != nil {
			panic("the default of --" + name + " is broken: " + err.Error())
		}
	}
	flags.Var(value, name, usage)
}

// WordFlag takes one of the keys of meanings, in any letter case.
func WordFlag[T any](flags *pflag.FlagSet, target *T, name, initial, usage string, meanings map[string]T) {
	words := slices.Sorted(maps.Keys(meanings))
	ParsedFlag(flags, target, name, initial, "word", usage+": "+strings.Join(words, ", "), func(word string) (T, error) {
		meaning, known := meanings[strings.ToLower(word)]
		if !known {
			return meaning, suggest.Unknown("word", word, words)
		}
		return meaning, nil
	})
}

// RegexFlag takes a regular expression that is not empty.
func RegexFlag(flags *pflag.FlagSet, target **regexp.Regexp, name, usage string) {
	ParsedFlag(flags, target, name, "", "regex", usage, func(text string) (*regexp.Regexp, error) {
		if text == "" {
			return nil, errors.New("the pattern is empty")
		}
		return regexp.Compile(text)
	})
}

// WaitFlag takes a duration above zero. An initial zero means no default.
func WaitFlag(flags *pflag.FlagSet, target *time.Duration, name string, initial time.Duration, usage string) {
	// The bound keeps a wait that doubles from overflowing.
	const longest = 10_000 * time.Hour
	text := ""
	if initial > 0 {
		text = initial.String()
	}
	ParsedFlag(flags, target, name, text, "duration", usage, func(text string) (time.Duration, error) {
		wait, err := time.ParseDuration(text)
		if err != nil || wait <= 0 || wait > longest {
			return 0, errors.New("write a duration above zero and up to 10000h, such as 250ms or 2s")
		}
		return wait, nil
	})
}

// CountFlag takes a whole number above zero.
func CountFlag(flags *pflag.FlagSet, target *int, name string, initial int, usage string) {
	ParsedFlag(flags, target, name, strconv.Itoa(initial), "number", usage, func(text string) (int, error) {
		count, err := strconv.ParseInt(text, 10, 32)
		if err != nil || count < 1 {
			return 0, errors.New("write a whole number from 1 to 2147483647")
		}
		return int(count), nil
	})
}

// SizeFlag takes a number of bytes above zero, with or without a binary unit.
func SizeFlag(flags *pflag.FlagSet, target *int, name, initial, usage string) {
	ParsedFlag(flags, target, name, initial, "bytes", usage, ParseSize(nil))
}

// ParseSize takes the binary units, and any others that it is given.
func ParseSize(others map[string]int) func(string) (int, error) {
	units := map[string]int{"KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}
	maps.Copy(units, others)
	names := slices.Sorted(maps.Keys(units))
	units[""] = 1
	return func(text string) (int, error) {
		suffix := strings.TrimLeft(text, "0123456789")
		number, err := strconv.Atoi(strings.TrimSuffix(text, suffix))
		unit, known := units[suffix]
		switch {
		case err == nil && !known:
			return 0, suggest.Unknown("unit", suffix, names)
		case err != nil || number < 1 || number > math.MaxInt/unit:
			return 0, errors.New("write a number of bytes above zero, such as 65536 or 64KiB")
		}
		return number * unit, nil
	}
}
