package sink

import "golang.org/x/sys/unix"

// unacknowledged returns how many bytes written to a socket the other host has not acknowledged.
func unacknowledged(descriptor int) (int, error) {
	return unix.GetsockoptInt(descriptor, unix.SOL_SOCKET, unix.SO_NWRITE)
}
