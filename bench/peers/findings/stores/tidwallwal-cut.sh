# TruncateBack does not sync its renames, so the entries that it removed come back.
setup() { tidwallwal a b; }
workload() { tidwallwal cut; }
check() { tidwallwal read | tee /dev/stderr | grep -qxF '[a]'; }
