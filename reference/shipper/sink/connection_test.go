package sink

import (
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

// On loopback a reset is too quick for Deliver to meet this order of events.
func TestACloseThatCrossedTheLinesIsNotClean(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	conn, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	defer conn.Close()
	receiver, err := listener.Accept()
	require.NoError(t, err)
	require.NoError(t, receiver.Close())

	_, err = conn.Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF)
	_, err = conn.Write([]byte("too late\n"))
	require.NoError(t, err)
	require.Error(t, awaitHost(t.Context(), conn.(*net.TCPConn)))
}
