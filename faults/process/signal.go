package process

import "syscall"

// SignalMain sends a signal to the one process that an operator would send it to. That is the
// leader, unless it is a shell which would only die of the signal, and whose one child handles it.
// The result reports whether that process has ended since.
func (p *Process) SignalMain(signal syscall.Signal) (ended func() bool) {
	var main int
	p.inspect(func(t tree) {
		if !isClosed(p.leaderDone) {
			main = t.signalMain(signal)
		}
	})
	return func() bool {
		gone := true
		p.inspect(func(t tree) { gone = isClosed(p.leaderDone) || main != t.leader && !t.runs(main) })
		return gone
	}
}
