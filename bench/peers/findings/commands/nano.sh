# nano truncates the file before it writes the buffer. With --backup it keeps a copy.
setup() { seq 20000 >f; }
workload() {
	export -f inject
	# Type x, save and exit, on a terminal that script(1) provides.
	(sleep 2 && printf 'x\023\030' && sleep 2) |
		TERM=xterm SHELL=bash script -qc 'inject write:signal=KILL -P "$PWD/f" -- nano -I f' /dev/null
	sync -f . # The kill is enough.
}
check() {
	ls -lA
	grep -qx 20000 f*
}
