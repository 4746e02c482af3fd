//go:build !linux

package sink

import "golang.org/x/sys/unix"

// senderLeft is how poll tells that the peer has closed, even with bytes unread.
const senderLeft = unix.POLLHUP | unix.POLLERR
