package stores

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/shipwreck/shipwreck/reference/broker"
)

// echo is the least that a broker could do: the bare file, behind a socket for each writer. It
// has no frames, and knows that each writer sends one batch for each sync.
var echo = Subject{
	Name:  "loopback echo",
	Sync:  "a request and a reply over loopback for each writer, and one write and fdatasync for all",
	Reads: "nothing",
	limit: true,
	Create: func(dir string, load Load) (Appender, error) {
		file, err := bare.Create(dir, load)
		if err != nil {
			return nil, err
		}
		e := &echoServer{file: file}
		if e.clients, e.served, err = connect(load.Writers); err != nil {
			return nil, errors.Join(err, file.Close())
		}
		e.running.Go(func() { e.err = e.serve(load) })
		return e, nil
	},
	Replay: replayOverLoopback,
}

type echoServer struct {
	file            Appender
	clients, served []net.Conn
	running         sync.WaitGroup
	err             error
}

func connect(count int) (clients, served []net.Conn, err error) {
	ctx := context.Background()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	defer listener.Close()
	for range count {
		var client, server net.Conn
		if client, err = new(net.Dialer).DialContext(ctx, "tcp", listener.Addr().String()); err == nil {
			clients = append(clients, client)
			server, err = listener.Accept()
		}
		if err != nil {
			closeAll(slices.Concat(clients, served))
			return nil, nil, err
		}
		served = append(served, server)
	}
	return clients, served, nil
}

func closeAll(conns []net.Conn) {
	for _, conn := range conns {
		_ = conn.Close() // All that was sent has been answered, or has failed.
	}
}

func (e *echoServer) serve(load Load) error {
	defer closeAll(e.served)
	requests := make([][]byte, len(e.served))
	for i := range requests {
		requests[i] = make([]byte, load.Batch*RecordBytes)
	}
	for range load.Appends {
		for i, conn := range e.served {
			if _, err := io.ReadFull(conn, requests[i]); err != nil {
				return err
			}
		}
		if err := e.file.Append(0, requests); err != nil {
			return err
		}
		for i, conn := range e.served {
			if _, err := conn.Write(requests[i][:1]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *echoServer) Append(writer int, records [][]byte) error {
	request, reply := net.Buffers(slices.Clone(records)), [1]byte{}
	_, err := request.WriteTo(e.clients[writer])
	if err == nil {
		_, err = io.ReadFull(e.clients[writer], reply[:])
	}
	return err
}

func (e *echoServer) Close() error {
	closeAll(e.clients)
	e.running.Wait()
	return errors.Join(e.err, e.file.Close())
}

// replayOverLoopback asks for one fetch's worth at a time, as a consumer does.
func replayOverLoopback(dir string, visit func([]byte) error) error {
	const fetchBytes = broker.MaxFetchBytes / RecordBytes * RecordBytes
	file, err := os.Open(filepath.Join(dir, "records"))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	clients, served, err := connect(1)
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	defer closeAll(clients)
	running.Go(func() {
		// The client hears of any error as the end of its connection.
		defer closeAll(served)
		for buffer := make([]byte, fetchBytes); ; {
			if _, err := io.ReadFull(served[0], buffer[:1]); err != nil {
				return
			}
			n, _ := io.ReadFull(file, buffer)
			if _, err := served[0].Write(buffer[:n]); err != nil || n == 0 {
				return
			}
		}
	})
	buffer := make([]byte, fetchBytes)
	for left := info.Size(); left > 0; left -= fetchBytes {
		fetched := buffer[:min(left, fetchBytes)]
		if _, err := clients[0].Write(buffer[:1]); err != nil {
			return err
		}
		if _, err := io.ReadFull(clients[0], fetched); err != nil {
			return err
		}
		for record := range slices.Chunk(fetched, RecordBytes) {
			if err := visit(record); err != nil {
				return err
			}
		}
	}
	return nil
}
