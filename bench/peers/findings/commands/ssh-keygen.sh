# ssh-keygen -p truncates the private key before it writes it again.
setup() { ssh-keygen -t ed25519 -N '' -f key; }
workload() {
	inject write:signal=KILL -P "$PWD/key" -- ssh-keygen -p -P '' -N passphrase -f key || true
	sync -f . # The kill is enough.
}
check() {
	ls -l
	ssh-keygen -y -P '' -f key || ssh-keygen -y -P passphrase -f key
}
