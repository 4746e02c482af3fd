package process

import "time"

// threadStats reads how each thread has fared with the scheduler. That is done ten times a second
// for every program, so what only running can change is taken from the last reading for a thread
// that has not run since.
func (t tree) threadStats(last map[string]threadStats, mounted bool) map[string]threadStats {
	all := make(map[string]threadStats, len(last))
	members := t.children()
	if !listsChildren() {
		members = t.members()
	}
	for i := 0; i < len(members); i++ {
		names := threads(members[i])
		for _, thread := range names {
			was, known := last[thread]
			state, _ := procState(thread)
			is := threadStats{runnable: state == 'R' || state == 'D', siblings: len(names)}
			if n := readInts(thread + "/schedstat"); len(n) >= 2 {
				is.ran, is.queued = time.Duration(n[0]), time.Duration(n[1])
			}
			// A thread that ends leaves its children to a sibling.
			if known && is.ran != 0 && is.ran == was.ran && is.siblings == was.siblings {
				is.children, is.onMount = was.children, was.onMount
			} else {
				is.children, is.onMount = readInts(thread+"/children"), mounted && waitsForTheMount(thread)
			}
			all[thread], members = is, append(members, is.children...)
		}
	}
	return all
}

// waitsForTheMount tells a thread that waits for the mount to answer a call. It
// sleeps as an idle one does.
func waitsForTheMount(thread string) bool {
	return string(readProc(thread+"/wchan")) == "request_wait_answer"
}
