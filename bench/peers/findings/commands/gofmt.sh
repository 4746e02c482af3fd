# gofmt -w overwrites the file, truncates it and removes its backup, and syncs nothing.
# The truncation and the last block survive, so the file is part old and part new.
setup() { (echo package p && seq -f 'var   a%g   int' 2000) >f.go; }
workload() {
	gofmt -w f.go
	commit_journal
}
check() {
	ls -l
	echo "$(grep -c int f.go) of 2000 declarations are left"
	test "$(grep -c int f.go)" = 2000 && gofmt -l f.go
}
