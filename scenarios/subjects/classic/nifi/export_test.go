package nifi

import "github.com/shipwreck/shipwreck/scenarios/subject"

// WithDefaults is the model with always.sync off, as the original ships.
func WithDefaults() *subject.Subject { return configured(false) }
