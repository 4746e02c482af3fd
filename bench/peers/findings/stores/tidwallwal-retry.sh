# A write that failed stays in the segment's cache. The entry that is then written at its index reads back as the failed one.
setup() { tidwallwal a; }
workload() { inject write:error=ENOSPC:when=1 -P "$PWD/log/00000000000000000001" -- tidwallwal b c read >"$OUT/read" 2>"$OUT/errors"; }
check() {
	cat "$OUT/errors" "$OUT/read"
	grep -qF '[c]' "$OUT/read"
}
