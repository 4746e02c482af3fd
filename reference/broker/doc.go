// Package broker keeps records in topics and partitions, each partition a
// write-ahead log, and serves them over a socket.
//
// A [Broker] is the store. It starts no goroutines and never sleeps, so someone
// must call [Broker.Maintain] now and then. A [Server] does that and answers
// each [Client].
//
// # Contract
//
// Offsets count the records of a partition from 0. A batch is
// stored whole or not at all. Once acknowledged it survives any kill or power
// loss, unless its topic has a sync policy that acknowledges sooner. Consumers
// see only durable records, and damage is an error that affects one partition.
// [Salvage] then keeps all that is sound, and leaves the only gaps that offsets have.
//
// A [Producer] with an ID may send a record any number of times, in any grouping
// and across any crash, and it is stored once.
//
// After a failed write or sync, the next call reopens the partition and writes
// again what was not yet durable. An offset therefore never changes its meaning
// while a Broker is open, and a batch whose Wait failed may still be stored.
//
// # Limits
//
// There is one node, with no replication, authentication or encryption, and
// consumers keep their own offsets. A partition remembers a bounded number of
// producers, and for each the 16 highest runs of sequence numbers. What it has
// forgotten, or cannot read back after damage, it stores again if asked to.
// Package wal's limits on telling damage from a torn tail apply here too.
package broker
