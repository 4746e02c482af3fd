package reports

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/anishathalye/porcupine"
)

// A saved view is a page with a script, from a folder that may be anybody's. So only its
// data is taken, and the script that draws it is this build's own, once for all cases.

// dataMark precedes the data in porcupine's page.
const dataMark = "const data = "

var (
	//go:embed page/frame.js
	frameScript string
	//go:embed page/frame.css
	frameStyle string
)

// A frame is porcupine's page around the place for its data.
type frame struct{ before, after, script string }

var porcupineFrame = sync.OnceValue(func() frame {
	var empty bytes.Buffer
	unused := porcupine.Model{Step: func(state, _, _ any) (bool, any) { return false, state }}
	_ = porcupine.Visualize(unused, porcupine.LinearizationInfo{}, &empty) // It only writes to memory.
	head, script, _ := strings.Cut(empty.String(), "<script>")
	script, _, _ = strings.Cut(script, dataMark)
	script += frameScript
	return frame{head + "<style>" + frameStyle + `</style><script id="data" type="application/json">`, "</script><script>" + script + "</script>", script}
})

// A partition is calls and the longest orders of them, under the names that porcupine's script reads.
type partition struct {
	History               []drawnCall
	PartialLinearizations [][]struct {
		Index            int
		StateDescription string
	}
	Largest map[int]int
}

type drawnCall struct {
	// Row is the client's number in a saved view, and a place in the rows of a callsView.
	Row                        int `json:"ClientId"`
	Start, End                 int
	OriginalStart, OriginalEnd string
	Description                string
	// Caller is empty in the views of releases that numbered their rows afresh.
	Caller string `json:"Metadata"`
}

// A callsView is a saved view without its empty rows.
type callsView struct {
	Calls partition `json:"calls"`
	// Rows name the callers.
	Rows []string `json:"rows"`
	// Failing are the places of the calls with which the longest order cannot go on, and State is where that ends.
	Failing []int  `json:"failing"`
	State   string `json:"state,omitempty"`
}

var errNoView = errors.New("the file of porcupine's view is not one")

func readView(page []byte) (*callsView, error) {
	const mostBytes = 256 << 10
	_, data, _ := bytes.Cut(page, []byte(dataMark))
	if data, _, _ = bytes.Cut(data, []byte("\n")); len(data) > mostBytes {
		return nil, errors.New("porcupine's view is too large for this page; open its own file")
	}
	// No model here has partitions of its own.
	var saved struct{ Partitions []partition }
	if json.Unmarshal(data, &saved) != nil || len(saved.Partitions) != 1 || len(saved.Partitions[0].History) == 0 {
		return nil, errNoView
	}
	v := &callsView{Calls: saved.Partitions[0]}
	for i := range v.Calls.History {
		c := &v.Calls.History[i]
		for _, text := range []*string{&c.OriginalStart, &c.OriginalEnd, &c.Description, &c.Caller} {
			*text = withoutMarkup(*text)
		}
	}
	for _, order := range v.Calls.PartialLinearizations {
		for i, step := range order {
			if step.Index < 0 || step.Index >= len(v.Calls.History) {
				return nil, errNoView
			}
			order[i].StateDescription = withoutMarkup(step.StateDescription)
		}
	}
	v.dropEmptyRows()
	v.findFailing()
	return v, nil
}

var markupSigns = strings.NewReplacer("<", "‹", ">", "›", "&", "＆")

// withoutMarkup is for porcupine's script, which sets some strings as HTML.
func withoutMarkup(text string) string { return markupSigns.Replace(clipped(text)) }

func (v *callsView) dropEmptyRows() {
	byRow := func(a, b drawnCall) int { return cmp.Compare(a.Row, b.Row) }
	firsts := slices.SortedStableFunc(slices.Values(v.Calls.History), byRow)
	firsts = slices.CompactFunc(firsts, func(a, b drawnCall) bool { return a.Row == b.Row })
	for _, c := range firsts {
		v.Rows = append(v.Rows, c.Caller)
	}
	for i, c := range v.Calls.History {
		v.Calls.History[i].Row, _ = slices.BinarySearchFunc(firsts, c, byRow)
	}
}

// findFailing follows porcupine: a call could come next unless another that is left returned before it was made.
func (v *callsView) findFailing() {
	taken := map[int]bool{}
	if orders := v.Calls.PartialLinearizations; len(orders) > 0 {
		for _, step := range orders[0] {
			taken[step.Index], v.State = true, step.StateDescription
		}
	}
	firstReturn := math.MaxInt
	for i, c := range v.Calls.History {
		if !taken[i] {
			firstReturn = min(firstReturn, c.End)
		}
	}
	v.Failing = []int{}
	for i, c := range v.Calls.History {
		if !taken[i] && c.Start <= firstReturn {
			v.Failing = append(v.Failing, i)
		}
	}
}
