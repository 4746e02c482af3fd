// Package groupcommit lets goroutines take turns to commit for all that are waiting.
package groupcommit

import "sync"

// Waiters are the goroutines that wait for a commit to end. All methods need the lock given to Init.
type Waiters struct {
	progress sync.Cond
	// waiting counts those that have come since the last release, and waking those
	// that were released but have yet to run.
	waiting, waking int
	releases        uint64
}

// Init comes before any other call.
func (w *Waiters) Init(lock sync.Locker) { w.progress.L = lock }

// Waking reports whether some that the last commit released have yet to run, which takes far less
// than a sync. No commit should start until they have. Otherwise the first to come back would sync
// without them, and busy writers would settle into two groups, each waiting out the other's sync.
func (w *Waiters) Waking() bool { return w.waking > 0 }

// Wait returns after the next Release. One waiter also returns when nobody is left
// waking, and must then see that a commit is led.
func (w *Waiters) Wait() {
	releases := w.releases
	w.waiting++
	w.progress.Wait()
	if releases == w.releases {
		w.waiting--
	} else if w.waking--; w.waking == 0 {
		w.progress.Signal()
	}
}

// Release wakes all that wait.
func (w *Waiters) Release() {
	w.waiting, w.waking = 0, w.waking+w.waiting
	w.releases++
	w.progress.Broadcast()
}
