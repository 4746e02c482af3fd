package sink

import "golang.org/x/sys/unix"

// peerClosed is how poll tells that the peer has closed, even with bytes unread.
const peerClosed = unix.POLLRDHUP | unix.POLLHUP | unix.POLLERR
