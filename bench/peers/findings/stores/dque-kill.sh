# Enqueue writes an item's length and its bytes in two calls. After a kill between them the queue does not open.
setup() { dque put put put; }
workload() {
	inject write:signal=KILL:when=2 -P "$PWD/q/0000000000001.dque" -- dque put || true
	sync -f .
}
check() { [ "$(dque size)" -ge 3 ]; }
