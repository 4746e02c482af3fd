# Valkey does as Redis does, and even after a clean shutdown. It syncs the directory once less before.
store=valkey nth_sync=2
. "$HERE/redis-rewrite.sh"
