package reports

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/anishathalye/porcupine"
	"github.com/go-json-experiment/json/jsontext"
)

// A saved view is a page with a script, from a folder that may be anybody's. So only its
// data is taken, and the script that draws it is this build's own, once for all cases.

// dataMark precedes the data in porcupine's page.
const dataMark = "const data = "

// drawView waits for the frame to be laid out, since porcupine measures its text, and
// then scrolls to the call that no order explains.
const drawView = `(function draw() {
	if (!document.querySelector("text").getBBox().width) return setTimeout(draw, 50)
	render(JSON.parse(document.getElementById("data").textContent))
	const error = document.querySelector(":not(.hidden) > .linearization-invalid.linearization-point")
	if (error) scrollTo(error.getBoundingClientRect().x - innerWidth / 4, 0)
})()`

// A frame is porcupine's page around the place for its data.
type frame struct{ before, after, script string }

var porcupineFrame = sync.OnceValue(func() frame {
	var empty bytes.Buffer
	unused := porcupine.Model{Step: func(state, _, _ any) (bool, any) { return false, state }}
	_ = porcupine.Visualize(unused, porcupine.LinearizationInfo{}, &empty) // It only writes to memory.
	head, script, _ := strings.Cut(empty.String(), "<script>")
	script, _, _ = strings.Cut(script, dataMark)
	script += drawView
	return frame{head + `<script id="data" type="application/json">`, "</script><script>" + script + "</script>", script}
})

// viewData takes the JSON from a saved view, and the markup from its strings: porcupine
// sets some of them as HTML.
func viewData(view []byte) ([]byte, error) {
	const mostBytes = 256 << 10
	_, data, found := bytes.Cut(view, []byte(dataMark))
	if data, _, _ = bytes.Cut(data, []byte("\n")); len(data) > mostBytes {
		return nil, errors.New("porcupine's view is too large for this page; open its own file")
	}
	if _, err := checkLimits(data); err != nil || !found {
		return nil, errors.New("the file of porcupine's view is not one")
	}
	markup := strings.NewReplacer("<", "‹", ">", "›", "&", "＆")
	var out bytes.Buffer
	in, encoder := jsontext.NewDecoder(bytes.NewBuffer(data)), jsontext.NewEncoder(&out)
	for begun := false; !begun || in.StackDepth() > 0; begun = true {
		token, err := in.ReadToken()
		if token.Kind() == '"' {
			token = jsontext.String(markup.Replace(clipped(token.String())))
		}
		if err == nil {
			err = encoder.WriteToken(token)
		}
		if err != nil {
			return nil, fmt.Errorf("reading porcupine's view: %w", err)
		}
	}
	return out.Bytes(), nil
}
