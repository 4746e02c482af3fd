// Package config is the first example of docs/testing-go-code.md, word for word.
package config

import (
	"flag"
	"testing"
)

// TestMain skips the example, which is meant to fail. TestTheManual, in cmd/shipwreck, sees that it does.
func TestMain(m *testing.M) {
	if err := flag.Set("test.skip", "Save"); err != nil {
		panic(err)
	}
	m.Run()
}
