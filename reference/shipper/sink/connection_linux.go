package sink

import "golang.org/x/sys/unix"

// unacknowledged returns how many bytes written to a socket the other host has not acknowledged.
func unacknowledged(descriptor int) (int, error) {
	count, err := unix.IoctlGetUint32(descriptor, unix.SIOCOUTQ)
	return int(count), err
}
