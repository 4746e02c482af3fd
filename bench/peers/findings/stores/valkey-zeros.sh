# Valkey does as Redis does.
store=valkey
. "$HERE/redis-zeros.sh"
