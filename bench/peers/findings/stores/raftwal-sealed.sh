# The 64th entry seals the segment, and a goroutine is to start the next. If the process ends first,
# Open does not finish that, and no append succeeds again. The control run gets past the 64th.
setup() { raftwal 63; }
workload() {
	raftwal $((1 + CONTROL))
	sync -f .
}
check() { raftwal 1; }
