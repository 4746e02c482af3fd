//go:build !linux

package sink

import "golang.org/x/sys/unix"

// peerClosed is how poll tells that the peer has closed, even with bytes unread.
const peerClosed = unix.POLLHUP | unix.POLLERR
