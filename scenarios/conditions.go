package scenarios

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// conditionsOf gives [spec.Result.Conditions], but for the scenario's. It takes in every field
// of the claims, and of the subject all that is not set aside here, so that a new way to
// excuse a violation cannot be forgotten.
func conditionsOf(subj *subject.Subject, options Options) map[string]string {
	claims, rest := subj.Claims, *subj
	// To write a default out changes nothing.
	claims.Delivery, claims.ScanInterval, claims.RetryInterval = cmp.Or(claims.Delivery, spec.BestEffort), claims.Scan(), claims.Retry()
	if rest.Rotated == subject.Anywhere {
		rest.Rotated = ""
	}
	// A feature that is dropped shows as a case that became unsupported, or vanished.
	rest.Features, rest.Encodings, rest.Decodes, rest.SpoolOnly = nil, nil, nil, false
	// Advice excuses nothing.
	rest.Remedies = nil
	rest.Name, rest.Summary, rest.Claims, rest.Limits, rest.Openers, rest.Program = "", "", spec.Claims{}, nil, nil, nil
	all := map[string]string{"world": spec.WorldSimulated, "states": strconv.Itoa(max(cmp.Or(options.States, DefaultStates), 0))}
	addFields(all, reflect.ValueOf(claims))
	addFields(all, reflect.ValueOf(rest))
	var limits []string
	for _, d := range subj.Limits {
		for _, glob := range d.Scenarios {
			for _, clause := range d.Clauses {
				limits = append(limits, glob+":"+string(clause))
			}
		}
	}
	all["limits"], all["corpus"], all["chosen"] = setOf(limits), corpusDigest(options.Corpus), ifSet(options.Choices != nil)
	if subj.Program == nil || len(options.Corpus) > 0 {
		all["seed"] = strconv.FormatUint(options.Seed, 10)
	}
	if p := subj.Program; p == nil {
		all["profile"], all["goroutines"], all["thorough"] = profileName(options.Profile), ifSet(options.Goroutines), ifSet(options.Thorough)
		all["few_second_crashes"] = ifSet(options.States == 0)
	} else {
		// Its command and configuration are what is tested, and no condition of the test.
		all["world"], all["sink"], all["sink_field"] = spec.WorldProcess, p.Sink, p.SinkField
		all["no_trim"], all["checks_releases"] = ifSet(p.NoTrim), ifSet(program.ChecksRelease(subj))
		all["logs"], all["line"] = inputsOf(p.Pipeline)
		if p.Log && options.Profile != (faults.Profile{}) {
			all["profile"] = profileName(options.Profile)
		}
		if !p.Log && options.States >= 0 {
			all["max_duration"] = cmp.Or(options.Duration, DefaultDuration).String()
		}
	}
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	return all
}

// inputsOf keeps their order, which decides the scenarios that each gets.
func inputsOf(p *subject.Pipeline) (globs, linesDigest string) {
	var names []string
	var lines [][]byte
	for i := 0; p != nil && i < len(p.Inputs); i++ {
		if names = append(names, p.Inputs[i].Glob); p.HasShapes() {
			lines = append(lines, []byte(p.Inputs[i].Line))
		}
	}
	return strings.Join(names, ","), corpusDigest(lines)
}

// profileName tells a profile that a Go program has altered from the one whose name it has.
func profileName(p faults.Profile) string {
	p = cmp.Or(p, faults.Posix)
	if slices.Contains(faults.Profiles(), p) {
		return p.Name
	}
	return fmt.Sprintf("%s-%.4x", p.Name, sha256.Sum256(fmt.Appendf(nil, "%+v", p)))
}

func ifSet(on bool) string {
	if on {
		return "true"
	}
	return ""
}

func setOf(words []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(words))), ",")
}

func corpusDigest(lines [][]byte) string {
	if len(lines) == 0 {
		return ""
	}
	sum := sha256.New()
	for _, line := range lines {
		fmt.Fprintf(sum, "%s\n", line)
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
}

// addFields names each field as a manifest would: ScanInterval is scan_interval.
func addFields(all map[string]string, settings reflect.Value) {
	for field, value := range settings.Fields() {
		if value.IsZero() || value.Kind() == reflect.Func {
			continue
		}
		var name []rune
		for i, r := range field.Name {
			if i > 0 && unicode.IsUpper(r) {
				name = append(name, '_')
			}
			name = append(name, unicode.ToLower(r))
		}
		all[string(name)] = wordFor(reflect.Indirect(value))
	}
}

func wordFor(value reflect.Value) string {
	var words []string
	switch value.Kind() {
	case reflect.Slice:
		for _, item := range value.Seq2() {
			words = append(words, wordFor(item))
		}
		return setOf(words)
	case reflect.Struct:
		for _, field := range value.Fields() {
			words = append(words, wordFor(field))
		}
		return strings.Join(words, ":")
	default:
		return fmt.Sprint(value)
	}
}
