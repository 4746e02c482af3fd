package mount

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"slices"
	"syscall"
	"unsafe"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// The requests that are told apart before go-fuse decodes them, from linux/fuse.h.
const (
	opLookup      = 1
	opForget      = 2
	opGetattr     = 3
	opSetattr     = 4
	opReadlink    = 5
	opSymlink     = 6
	opMknod       = 8
	opMkdir       = 9
	opUnlink      = 10
	opRmdir       = 11
	opRename      = 12
	opLink        = 13
	opOpen        = 14
	opRead        = 15
	opWrite       = 16
	opStatfs      = 17
	opRelease     = 18
	opFlush       = 25
	opInit        = 26
	opOpendir     = 27
	opReleasedir  = 29
	opAccess      = 34
	opCreate      = 35
	opInterrupt   = 36
	opIoctl       = 39
	opPoll        = 40
	opNotifyReply = 41
	opBatchForget = 42
	opReaddirplus = 44
	opRename2     = 45
	opTmpfile     = 51
	opStatx       = 52
)

const (
	// maxTransfer is the kernel's usual limit. It splits a larger read or write.
	maxTransfer = 1 << 20
	// headroom is room for the headers of any message, or for a symbolic link.
	headroom   = 8192
	headerSize = int(unsafe.Sizeof(fuse.OutHeader{}))
)

// A device is one connection to the kernel. go-fuse decodes its requests but does
// not read them, because its own server takes them in no fixed order, and could
// hold a call only by holding a thread. Go's poller does not watch it either, since
// that would wake a second thread for each request.
//
// The server's lock guards all but wait. Whoever holds it may read and write, because
// neither blocks.
type device struct {
	// wakeup is an eventfd that ends a wait.
	fd, wakeup int
	protocol   *fuse.ProtocolServer
	buffer     []byte
	// backlog has been read, and not yet taken.
	backlog []*request
	// probed says that the helper has the directory of probes open.
	probed bool
	// err says why the connection has ended.
	err error
}

// A request is one message from the kernel.
type request struct {
	*fuse.InHeader
	device  *device
	message []byte
	// withdrawn says that a freeze has taken the request from whoever had it.
	withdrawn bool
}

// argument returns the fixed part of a request whose opcode is known.
func argument[T fuse.InHeader | fuse.InitIn | fuse.IoctlIn | fuse.OpenIn | fuse.ReadIn | fuse.WriteIn](message []byte) *T {
	return (*T)(unsafe.Pointer(unsafe.SliceData(message)))
}

// newDevice takes over a descriptor, even if it fails.
func newDevice(fd int, handler fuse.RawFileSystem) (*device, error) {
	wakeup, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	d := &device{fd: fd, wakeup: wakeup}
	if err == nil {
		// Mapped, so that only the pages in use cost memory.
		d.buffer, err = unix.Mmap(-1, 0, maxTransfer+headroom, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	}
	if err = errors.Join(err, unix.SetNonblock(fd, true)); err != nil {
		d.close()
		return nil, fmt.Errorf("preparing to read %s: %w", devicePath, err)
	}
	d.protocol = fuse.NewProtocolServer(handler, &fuse.MountOptions{
		MaxWrite: maxTransfer,
		// Less than a page is none. The kernel hides errors in reading ahead.
		MaxReadAhead: 1,
		// Releases are background requests, and must not queue behind the limit.
		MaxBackground:        4096,
		DisableXAttrs:        true,
		ExtraCapabilities:    fuse.CAP_DIRECT_IO_ALLOW_MMAP | fuse.CAP_ATOMIC_O_TRUNC | fuse.CAP_HANDLE_KILLPRIV,
		DisabledCapabilities: fuse.CAP_AUTO_INVAL_DATA | fuse.CAP_PASSTHROUGH,
		// It logs each request that it does not know, which is no news.
		Logger: log.New(io.Discard, "", 0),
		// A panic in a hook must not pass for an I/O error.
		PanicHandler: func(cause any) fuse.Status { panic(cause) },
	})
	return d, nil
}

// close is for the goroutine that waits. Any other calls stop.
func (d *device) close() {
	unix.Close(d.fd)
	unix.Close(d.wakeup)
	_ = unix.Munmap(d.buffer) // It fails only if there is no buffer.
}

func (d *device) stop() {
	d.wake()
	d.err = cmp.Or(d.err, errClosed)
}

func (d *device) wake() {
	if d.err == nil {
		_, _ = unix.Write(d.wakeup, binary.NativeEndian.AppendUint64(nil, 1)) // It fails only if a wake-up is due already.
	}
}

// wait returns when there may be something to take.
func (d *device) wait() {
	watched := [...]unix.PollFd{{Fd: int32(d.fd), Events: unix.POLLIN}, {Fd: int32(d.wakeup), Events: unix.POLLIN}}
	// After an error the caller finds nothing, and waits again.
	if _, _ = unix.Poll(watched[:], -1); watched[1].Revents != 0 {
		_, _ = unix.Read(d.wakeup, make([]byte, 8))
	}
}

// transfer reads or writes one message, without telling Go's scheduler.
func (d *device) transfer(call uintptr, message []byte) (int, syscall.Errno) {
	if d.err != nil {
		return 0, unix.ENODEV
	}
	n, _, errno := unix.RawSyscall(call, uintptr(d.fd), uintptr(unsafe.Pointer(unsafe.SliceData(message))), uintptr(len(message)))
	return int(n), errno
}

// read adds the kernel's requests to the backlog until there are no more. It stops early
// at the reply to a notification, whose bytes last until the next read.
func (d *device) read() (retrieved []byte) {
	for d.err == nil {
		switch n, errno := d.transfer(unix.SYS_READ, d.buffer); {
		case errno == unix.EAGAIN:
			return nil
		case errno == unix.EINTR || errno == unix.ENOENT:
		case errno != 0:
			d.wake()
			d.err = fmt.Errorf("reading %s: %w", devicePath, errno)
		case argument[fuse.InHeader](d.buffer).Opcode == opNotifyReply:
			return d.buffer[unsafe.Sizeof(fuse.NotifyRetrieveIn{}):n]
		default:
			message := slices.Clone(d.buffer[:n])
			d.backlog = append(d.backlog, &request{InHeader: argument[fuse.InHeader](message), device: d, message: message})
		}
	}
	return nil
}

// receive passes on the requests that have come.
//
// A close or an unlink returns before the kernel has said that it is done with the
// file. Those messages go first, with any that they set off, so that the next call
// finds the inode number and the space free, as it would on a real disk.
func (d *device) receive(each func(*request)) {
	d.read()
	for len(d.backlog) > 0 && d.err == nil {
		next := max(0, slices.IndexFunc(d.backlog, (*request).releases))
		r := d.backlog[next]
		d.backlog = slices.Delete(d.backlog, next, next+1)
		if each(r); r.releases() {
			d.read()
		}
	}
}

// The notifications that are sent, from linux/fuse.h. None of them waits for anything.
const (
	notifyInvalidate = 2
	notifyRetrieve   = 5
	notifyNewEpoch   = 8
)

func (d *device) notify(code uint32, words ...uint64) syscall.Errno {
	message := binary.NativeEndian.AppendUint32(nil, uint32(headerSize+8*len(words)))
	message = binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint32(message, code), 0)
	for _, word := range words {
		message = binary.NativeEndian.AppendUint64(message, word)
	}
	_, errno := d.transfer(unix.SYS_WRITE, message)
	return errno
}

// expireNames makes the kernel look up every name again. It needs Linux 6.16.
func (d *device) expireNames() (done bool) { return d != nil && d.notify(notifyNewEpoch) == 0 }

// expireAttributes also makes the kernel ignore those in the replies that it is waiting for.
func (d *device) expireAttributes(node uint64) {
	const noPages = math.MaxUint64
	if d != nil {
		_ = d.notify(notifyInvalidate, node, noPages, 0) // It fails only for a node that the kernel has forgotten.
	}
}

// retrieve returns the kernel's cached pages of a file, up to the first that it lacks.
// They last until the next read.
func (d *device) retrieve(node uint64, offset, length int64) ([]byte, error) {
	// The length has 32 bits, and padding follows it.
	padded := binary.NativeEndian.Uint64(append(binary.NativeEndian.AppendUint32(nil, uint32(length)), 0, 0, 0, 0))
	if errno := d.notify(notifyRetrieve, 0, node, uint64(offset), padded); errno != 0 {
		return nil, errno
	}
	// The reply was queued before the notification returned.
	if pages := d.read(); pages != nil {
		return pages, nil
	}
	return nil, cmp.Or(d.err, errors.New("the kernel sent no pages"))
}

// answer runs the request's handler, and returns a reply that lasts until the
// next use of space.
func (r *request) answer(space *[]byte) []byte {
	size := headroom
	switch r.Opcode {
	case opRead, opReaddirplus:
		size += int(argument[fuse.ReadIn](r.message).Size)
	case opIoctl:
		// go-fuse replies with as many bytes as the kernel has room for.
		in := argument[fuse.IoctlIn](r.message)
		in.OutSize = min(in.OutSize, generationSize)
	}
	if len(*space) < size {
		*space = make([]byte, size)
	}
	n, status := r.device.protocol.HandleRequest([][]byte{r.message}, [][]byte{*space})
	if !status.Ok() {
		return r.failure(syscall.Errno(status))
	}
	return (*space)[:n]
}

// reply builds an answer by hand.
func (r *request) reply(errno syscall.Errno, body []byte) []byte {
	reply := binary.NativeEndian.AppendUint32(nil, uint32(headerSize+len(body)))
	reply = binary.NativeEndian.AppendUint32(reply, -uint32(errno))
	return append(binary.NativeEndian.AppendUint64(reply, r.Unique), body...)
}

func (r *request) failure(errno syscall.Errno) []byte { return r.reply(errno, nil) }

func errnoOf(reply []byte) syscall.Errno {
	if len(reply) < headerSize {
		return 0
	}
	return syscall.Errno(-binary.NativeEndian.Uint32(reply[4:]))
}

func (r *request) send(reply []byte) {
	if len(reply) > 0 {
		// It fails only if the caller or the connection is gone.
		_, _ = r.device.transfer(unix.SYS_WRITE, reply)
	}
}

// writesBack reports a write of mapped pages, which the kernel makes for nobody
// in particular.
func (r *request) writesBack() bool {
	return r.Opcode == opWrite && argument[fuse.WriteIn](r.message).WriteFlags&fuse.WRITE_CACHE != 0
}

// written returns the offset and the bytes of a write.
func (r *request) written() (offset int64, data []byte) {
	in := argument[fuse.WriteIn](r.message)
	return int64(in.Offset), r.message[unsafe.Sizeof(*in):]
}

// onlyReads reports a request that cannot change the disk.
func (r *request) onlyReads() bool {
	switch r.Opcode {
	case opGetattr, opStatx, opStatfs, opAccess, opReadlink, opRead, opOpendir, opReaddirplus:
		return true
	case opOpen:
		return argument[fuse.OpenIn](r.message).Flags&unix.O_TRUNC == 0
	default:
		return false
	}
}

// releases reports a request that only says that the kernel is done with something.
func (r *request) releases() bool {
	return r.Opcode == opForget || r.Opcode == opBatchForget || r.Opcode == opRelease || r.Opcode == opReleasedir
}
