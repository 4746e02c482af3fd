// Package check finds the clauses that a history violates.
//
// Everything here is data or a pure function. The checkers see only what the
// workload did and the raw bytes that came out. They share no code with any
// subject and never open its state.
//
// # Terms
//
// A generation is the content of one file between two truncations. A record is
// a complete line of a generation. From the workload alone, a record is
//
//   - owed, once it has been within a running reader's reach for the claimed
//     scan interval, or the workload has waited for it;
//   - excused, if it was destroyed before that, or a power loss took it from its
//     file. It may arrive once, or not at all.
//
// Nothing else may arrive. What is owed never depends on what the subject chose
// to read, or an idle subject would pass.
//
// A [Checker] states facts and gives no verdict: each [Violation] names the claims under
// which it would count against the subject, and package verdict weighs it.
//
// Its names may change from one release to the next.
package check
