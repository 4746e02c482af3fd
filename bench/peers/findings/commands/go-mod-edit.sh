# To lengthen go.mod, go mod edit writes the new tail first, and then all that precedes it.
setup() { printf 'module m\n\ngo 1.26\n\nrequire example.com/b v1.0.0\n' >go.mod; }
workload() {
	inject pwrite64:signal=KILL:when=2 -P "$PWD/go.mod" -- go mod edit -require=example.com/a@v1.0.0 || true
	sync -f . # The kill is enough.
}
check() {
	cat go.mod
	go mod edit -print
}
