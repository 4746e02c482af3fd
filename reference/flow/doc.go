// Package flow keeps transactional queues of flow files on a write-ahead log.
//
// A flow file has attributes and content. A [Session] takes flow files from
// queues, creates and changes them, says where each one goes, and commits all
// of that as one transaction. Once Commit or Wait has returned nil, the
// transaction and its content survive any kill or power loss. Any other
// transaction comes back whole or not at all. A queue hands out its flow files
// in the order in which they were submitted, before and after a restart.
//
// Checkpoints bound the journal that Open replays, and long queues are swapped
// to disk. The package starts no goroutines: the commit that crosses a limit
// does the work, and [Repository.Maintain] does what depends on the clock.
//
// After a failed write or sync of the journal, commits and Get fail until the
// repository is opened again. A failure in any other file fails at most the
// sessions whose content it held.
//
// Damage to acknowledged data is an error that matches [ErrDamaged], from the
// call that needs the data, within the limits given by package wal. [Salvage] then
// keeps every flow file that is sound.
package flow
