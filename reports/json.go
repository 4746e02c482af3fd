package reports

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// WriteJSON writes the results.json document.
func WriteJSON(w io.Writer, results []spec.Result) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	document := spec.Results{Format: spec.ResultsFormat, Results: append([]spec.Result{}, results...)}
	if err := encoder.Encode(document); err != nil {
		return fmt.Errorf("writing results: %w", err)
	}
	return nil
}
