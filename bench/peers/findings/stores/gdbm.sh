# A store takes several writes. After a kill between them, an old key cannot be fetched until the file is recovered.
setup() { gdbmtool -N -n db store 0 old; }
workload() {
	inject write:signal=KILL:when=2 -P "$PWD/db" -- gdbmtool -N -s db store 1 "$(printf %05000d 1)" || true
	sync -f .
}
check() { [ "$(gdbmtool -N -r db fetch 0)" = old ]; }
