package mount

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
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
	opReaddir     = 28
	opReleasedir  = 29
	opAccess      = 34
	opCreate      = 35
	opInterrupt   = 36
	opIoctl       = 39
	opPoll        = 40
	opBatchForget = 42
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
// hold a call only by holding a thread.
type device struct {
	file     *os.File
	protocol *fuse.ProtocolServer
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
func argument[T fuse.InHeader | fuse.InitIn | fuse.IoctlIn | fuse.ReadIn | fuse.WriteIn](message []byte) *T {
	return (*T)(unsafe.Pointer(unsafe.SliceData(message)))
}

func newDevice(fd int, handler fuse.RawFileSystem) *device {
	return &device{file: os.NewFile(uintptr(fd), devicePath), protocol: fuse.NewProtocolServer(handler, &fuse.MountOptions{
		MaxWrite: maxTransfer,
		// Less than a page is none. The kernel hides errors in reading ahead.
		MaxReadAhead: 1,
		// Releases are background requests, and must not queue behind the limit.
		MaxBackground:        4096,
		DisableXAttrs:        true,
		DisableReadDirPlus:   true,
		ExtraCapabilities:    fuse.CAP_DIRECT_IO_ALLOW_MMAP | fuse.CAP_ATOMIC_O_TRUNC | fuse.CAP_HANDLE_KILLPRIV,
		DisabledCapabilities: fuse.CAP_AUTO_INVAL_DATA | fuse.CAP_PASSTHROUGH,
		// It logs each request that it does not know, which is no news.
		Logger: log.New(io.Discard, "", 0),
		// A panic in a hook must not pass for an I/O error.
		PanicHandler: func(cause any) fuse.Status { panic(cause) },
	})}
}

// receive passes on the kernel's requests until the connection ends.
//
// A close or an unlink returns before the kernel has said that it is done with the
// file. Those messages go first, with any that they set off, so that the next call
// finds the inode number and the space free, as it would on a real disk.
func (d *device) receive(each func(*request)) error {
	// Mapped, so that only the pages in use cost memory.
	buffer, err := unix.Mmap(-1, 0, maxTransfer+headroom, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return fmt.Errorf("making a buffer for %s: %w", devicePath, err)
	}
	defer func() { _ = unix.Munmap(buffer) }() // It fails only for a bad address.
	raw, err := d.file.SyscallConn()
	if err != nil {
		return err
	}
	var batch []*request
	for {
		var failure error
		err := raw.Read(func(fd uintptr) bool {
			for failure == nil {
				n, err := unix.Read(int(fd), buffer)
				switch {
				case err == nil:
					message := slices.Clone(buffer[:n])
					batch = append(batch, &request{InHeader: argument[fuse.InHeader](message), device: d, message: message})
				case errors.Is(err, unix.EAGAIN):
					return len(batch) > 0
				case !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.ENOENT):
					failure = err
				}
			}
			return true
		})
		if err := errors.Join(err, failure); err != nil {
			return fmt.Errorf("reading %s: %w", devicePath, err)
		}
		first := slices.ContainsFunc(batch, (*request).releases)
		batch = slices.DeleteFunc(batch, func(r *request) bool {
			if r.releases() == first {
				each(r)
			}
			return r.releases() == first
		})
	}
}

// answer runs the request's handler, and returns a reply that lasts until the
// next use of space.
func (r *request) answer(space *[]byte) []byte {
	size := headroom
	switch r.Opcode {
	case opRead, opReaddir:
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
		_, _ = r.device.file.Write(reply)
	}
}

// writesBack reports a write of mapped pages, which the kernel makes for nobody
// in particular.
func (r *request) writesBack() bool {
	return r.Opcode == opWrite && argument[fuse.WriteIn](r.message).WriteFlags&fuse.WRITE_CACHE != 0
}

// releases reports a request that only says that the kernel is done with something.
func (r *request) releases() bool {
	return r.Opcode == opForget || r.Opcode == opBatchForget || r.Opcode == opRelease || r.Opcode == opReleasedir
}
