// Package spec has the words that all of shipwreck shares: the [Clause]s that a log
// shipper or a log can violate, the [Claims] that say which of them a subject promises,
// the [Setup] that a scenario asks for, and the five [Verdict]s. [Results] and
// [Evidence] are the documents in which those are stored.
//
// It judges nothing. Package check finds violations, and package verdict weighs them.
package spec
