# kubectl config truncates the file, credentials included, before it writes it again.
setup() { kubectl config --kubeconfig config set-credentials user --token=secret; }
workload() {
	inject write:signal=KILL -P "$PWD/config" -- kubectl config --kubeconfig config set-context new || true
	sync -f . # The kill is enough.
}
check() {
	ls -l
	grep -q secret config
}
