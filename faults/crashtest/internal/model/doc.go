// Package model plays operations on a log or a key-value store, and judges what it answers.
//
// A [Plan] is the operations. [Model.Run] plays one, and announces the start and the end of
// each call as an acknowledgement, so the acknowledgements before a crash are the history of
// the run. [Model.Recover] needs nothing else: it opens the store, uses it a little, and asks
// porcupine whether some order of the calls explains every answer. The package knows nothing of
// disks or crashes beyond that, and its histories have at most a few hundred calls.
package model
