package sink

import (
	"context"
	"crypto/x509"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
)

// A fadingListener's connections drop what they are sent once they are older than its epoch.
type fadingListener struct {
	net.Listener
	epoch atomic.Int32
}

func (l *fadingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return fadingConn{conn, l, l.epoch.Load()}, err
}

type fadingConn struct {
	net.Conn
	listener *fadingListener
	epoch    int32
}

func (c fadingConn) Read(p []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(p); err != nil || c.epoch == c.listener.epoch.Load() {
			return n, err
		}
	}
}

func TestASilentHTTP2ConnectionCostsOneDelivery(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		assert.Equal(t, 2, r.ProtoMajor)
	}))
	listener := &fadingListener{Listener: server.Listener}
	server.Listener, server.EnableHTTP2 = listener, true
	server.StartTLS()
	defer server.Close()
	defer server.CloseClientConnections()
	out, err := NewHTTP(server.URL, Lines, Options{})
	require.NoError(t, err)
	defer out.Close()
	out.roots = x509.NewCertPool()
	out.roots.AddCert(server.Certificate())
	out.reconnect()

	d := shipper.Delivery{Runs: []feed.Run{{Records: make([]feed.Record, 1)}}}
	require.NoError(t, out.Deliver(t.Context(), d))
	listener.epoch.Add(1)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, out.Deliver(ctx, d), context.DeadlineExceeded)
	require.NoError(t, out.Deliver(t.Context(), d))
}
