# The queue syncs the message and its new metadata, but not the rename that puts the metadata in place.
setup() { :; }
workload() { diskqueue put; }
check() { diskqueue get; }
