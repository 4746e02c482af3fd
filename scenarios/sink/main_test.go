package sink_test

import (
	"testing"

	"github.com/shipwreck/shipwreck/internal/slow"
)

func TestMain(m *testing.M) {
	slow.SideBySide()
	m.Run()
}
