package mount_test

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/mount"
)

// A client is a copy of the test binary that makes one system call for each line
// that it reads, and answers with the result, "ok" or the name of the error.
const clientName = "client"

func TestMain(m *testing.M) {
	if os.Args[0] != clientName {
		os.Exit(m.Run())
	}
	runtime.LockOSThread()
	debug.SetPanicOnFault(true)
	unix.Umask(0o002)
	p := client{fds: map[string]int{}, maps: map[string][]byte{}}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Println(p.answer(strings.Fields(lines.Text())))
	}
	syscall.Exit(0)
}

func clientIn(tb testing.TB, dir string) *child {
	tb.Helper()
	// A signal makes the kernel begin a page fault afresh, and so outlast an error that fires once.
	env := append(os.Environ(), "GODEBUG=asyncpreemptoff=1")
	c := start(tb, &exec.Cmd{Path: "/proc/self/exe", Args: []string{clientName}, Env: env, SysProcAttr: &syscall.SysProcAttr{Setpgid: true}})
	c.expect("chdir " + dir)
	return c
}

func (r *rig) client() *child {
	r.t.Helper()
	return clientIn(r.t, r.dir)
}

// Descriptors and mappings go by names that the caller gives them.
type client struct {
	fds  map[string]int
	maps map[string][]byte
}

func (p client) answer(words []string) (answer string) {
	defer func() {
		if recover() != nil {
			answer = "SIGBUS"
		}
	}()
	answer, err := p.call(words[0], append(words[1:], "", "", ""))
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return unix.ErrnoName(errno)
	} else if err != nil {
		return err.Error()
	} else if answer == "" {
		return "ok"
	}
	return answer
}

func number(word string) int64 {
	n, _ := strconv.ParseInt(word, 0, 64) // A missing number is zero.
	return n
}

func openFlags(words string) (flags int) {
	for word := range strings.SplitSeq(words, ",") {
		flags |= map[string]int{
			"w": unix.O_WRONLY, "rw": unix.O_RDWR, "create": unix.O_CREAT, "excl": unix.O_EXCL, "trunc": unix.O_TRUNC,
			"append": unix.O_APPEND, "sync": unix.O_SYNC, "dsync": unix.O_DSYNC, "dir": unix.O_DIRECTORY,
			"nofollow": unix.O_NOFOLLOW, "path": unix.O_PATH, "direct": unix.O_DIRECT, "tmpfile": unix.O_TMPFILE,
		}[word]
	}
	return flags
}

func (p client) call(verb string, a []string) (string, error) {
	var st unix.Stat_t
	switch verb {
	case "chdir":
		return "", unix.Chdir(a[0])
	case "open":
		fd, err := unix.Open(a[1], openFlags(a[2]), 0o666)
		if err == nil {
			if old, ok := p.fds[a[0]]; ok {
				unix.Close(old)
			}
			p.fds[a[0]] = fd
		}
		return "", err
	case "mkdir":
		return "", unix.Mkdir(a[0], 0o777)
	case "mkfifo":
		return "", unix.Mkfifo(a[0], 0o666)
	case "bind":
		fd, _ := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0) // Bind then fails.
		return "", unix.Bind(fd, &unix.SockaddrUnix{Name: a[0]})
	case "rmdir":
		return "", unix.Rmdir(a[0])
	case "unlink":
		return "", unix.Unlink(a[0])
	case "rename":
		return "", unix.Renameat2(unix.AT_FDCWD, a[0], unix.AT_FDCWD, a[1], uint(number(a[2])))
	case "link":
		return "", unix.Link(a[0], a[1])
	case "symlink":
		return "", unix.Symlink(a[0], a[1])
	case "readlink":
		return os.Readlink(a[0])
	case "chmod":
		return "", unix.Chmod(a[0], uint32(number(a[1])))
	case "chown":
		return "", unix.Chown(a[0], int(number(a[1])), int(number(a[2])))
	case "access":
		return "", unix.Access(a[0], uint32(number(a[1])))
	case "truncate":
		return "", unix.Truncate(a[0], number(a[1]))
	case "touch":
		at := unix.NsecToTimespec(number(a[1]))
		return "", unix.UtimesNano(a[0], []unix.Timespec{at, at})
	case "stat":
		err := unix.Stat(a[0], &st)
		return summary(&st), err
	case "lstat":
		err := unix.Lstat(a[0], &st)
		return summary(&st), err
	case "inode", "born", "edited", "changed":
		var x unix.Statx_t
		err := unix.Statx(unix.AT_FDCWD, a[0], 0, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &x)
		return fmt.Sprint(map[string]int64{
			"inode": int64(x.Ino), "born": x.Btime.Sec*1e9 + int64(x.Btime.Nsec), "edited": x.Mtime.Sec*1e9 + int64(x.Mtime.Nsec),
			"changed": x.Ctime.Sec*1e9 + int64(x.Ctime.Nsec),
		}[verb]), err
	case "free":
		var space unix.Statfs_t
		err := unix.Statfs(".", &space)
		return fmt.Sprint(space.Bavail * uint64(space.Bsize)), err
	case "watch":
		p.fds[a[0]], _ = unix.InotifyInit1(unix.IN_NONBLOCK) // The watch then fails.
		_, err := unix.InotifyAddWatch(p.fds[a[0]], a[1], unix.IN_CREATE|unix.IN_MODIFY|unix.IN_MOVE|unix.IN_DELETE|unix.IN_DELETE_SELF)
		return "", err
	case "peek":
		return fmt.Sprintf("%q", string(slices.Clone(p.maps[a[0]][number(a[1]):][:number(a[2])]))), nil
	case "poke":
		copy(p.maps[a[0]][number(a[1]):], a[2])
		return "", nil
	case "msync":
		return "", unix.Msync(p.maps[a[0]][number(a[1]):], unix.MS_SYNC)
	case "munmap":
		return "", unix.Munmap(p.maps[a[0]])
	case "mark":
		const inherited = 3
		return "", unix.FanotifyMark(inherited, unix.FAN_MARK_ADD|unix.FAN_MARK_EVICTABLE, unix.FAN_MODIFY, unix.AT_FDCWD, a[0])
	case "count":
		// The second number never passes the first, nor lags by more than one.
		go func(pages []byte) {
			for n := uint64(1); ; n++ {
				atomic.StoreUint64((*uint64)(unsafe.Pointer(&pages[0])), n)
				atomic.StoreUint64((*uint64)(unsafe.Pointer(&pages[len(pages)-8])), n)
				time.Sleep(20 * time.Microsecond)
			}
		}(p.maps[a[0]])
		return "", nil
	case "bound":
		return "", serveAndBeRefused(a[0])
	case "job":
		return "", runJob(a[0], int(number(a[1])))
	case "recover":
		return "", recoverStore(a[0])
	case "example":
		Example()
		return "", nil
	case "serve":
		m, err := mount.Serve(faults.New(faults.Options{}), a[0], mount.Options{})
		if err == nil && a[1] == "frozen" {
			m.Freeze()
		}
		return "", err
	}
	fd, ok := p.fds[a[0]]
	if !ok {
		return "", unix.EBADF
	}
	return p.callOn(fd, verb, a)
}

func (p client) callOn(fd int, verb string, a []string) (string, error) {
	count := func(n int, err error) (string, error) { return strconv.Itoa(n), err }
	into := make([]byte, 1<<16)
	switch verb {
	case "close":
		delete(p.fds, a[0])
		return "", unix.Close(fd)
	case "read":
		n, err := unix.Read(fd, into[:number(a[1])])
		return fmt.Sprintf("%q", into[:max(0, n)]), err
	case "write":
		return count(unix.Write(fd, []byte(strings.Repeat(a[1], max(1, int(number(a[2])))))))
	case "pwrite":
		return count(unix.Pwrite(fd, []byte(a[1]), number(a[2])))
	case "seek":
		at, err := unix.Seek(fd, number(a[1]), int(number(a[2])))
		return count(int(at), err)
	case "fstat":
		var st unix.Stat_t
		err := unix.Fstat(fd, &st)
		return summary(&st), err
	case "fchmod":
		return "", unix.Fchmod(fd, uint32(number(a[1])))
	case "ftruncate":
		return "", unix.Ftruncate(fd, number(a[1]))
	case "fallocate":
		return "", unix.Fallocate(fd, uint32(number(a[2])), number(a[3]), number(a[1]))
	case "pread", "pwritev2":
		// Direct I/O needs memory that starts at a page.
		aligned, err := unix.Mmap(-1, 0, len(into), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
		if err != nil {
			return "", err
		}
		defer func() { _ = unix.Munmap(aligned) }() // It fails only for a bad address.
		data := aligned[:number(a[1])]
		if verb == "pread" {
			n, err := unix.Pread(fd, data, number(a[2]))
			return fmt.Sprintf("%d %x", n, crc32.ChecksumIEEE(data)), err
		}
		copy(data, strings.Repeat("v", len(data)))
		return count(unix.Pwritev2(fd, [][]byte{data}, number(a[2]), map[string]int{"dsync": unix.RWF_DSYNC, "sync": unix.RWF_SYNC, "append": unix.RWF_APPEND}[a[3]]))
	case "copy":
		from, to := number(a[2]), number(a[3])
		return count(unix.CopyFileRange(fd, &from, p.fds[a[1]], &to, 700, 0))
	case "blocks":
		var st unix.Stat_t
		err := unix.Fstat(fd, &st)
		return fmt.Sprint(st.Blocks), err
	case "flink":
		return "", unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", fd), unix.AT_FDCWD, a[1], unix.AT_SYMLINK_FOLLOW)
	case "order":
		again, err := unix.Dup(fd)
		if err != nil {
			return "", err
		}
		dir := os.NewFile(uintptr(again), a[0])
		defer dir.Close()
		names, err := dir.Readdirnames(-1)
		return strings.Join(names, " "), err
	case "fsync":
		return "", unix.Fsync(fd)
	case "fdatasync":
		return "", unix.Fdatasync(fd)
	case "generation":
		const getVersion = unix.FS_IOC_GETFLAGS&^0xffff | 'v'<<8 | 1
		words := [2]uint32{0, 7}
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), getVersion, uintptr(unsafe.Pointer(&words))); errno != 0 {
			return "", errno
		} else if words[1] != 7 {
			return "", errors.New("it stored more than an int")
		}
		return fmt.Sprint(words[0]), nil
	case "syncfs":
		return "", unix.Syncfs(fd)
	case "flock":
		return "", unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB)
	case "lockf":
		return "", unix.FcntlFlock(uintptr(fd), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK, Start: number(a[1]), Len: 1})
	case "name":
		return os.Readlink(fmt.Sprint("/proc/self/fd/", fd))
	case "reopen":
		return p.call("open", []string{a[1], fmt.Sprint("/proc/self/fd/", fd), a[2]})
	case "mmap":
		var err error
		p.maps[a[0]], err = unix.Mmap(fd, 0, int(number(a[1])), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		return "", err
	case "list":
		return list(fd, into[:512])
	case "events":
		n, err := unix.Read(fd, into)
		return events(into[:max(0, n)]), err
	}
	return "", fmt.Errorf("unknown verb %q", verb)
}

// summary leaves out what filesystems do not agree on.
func summary(st *unix.Stat_t) string {
	if st.Mode&unix.S_IFMT == unix.S_IFDIR {
		return fmt.Sprintf("%o", st.Mode)
	}
	return fmt.Sprintf("%o links=%d size=%d", st.Mode, st.Nlink, st.Size)
}

// list also checks each entry's type and inode number against stat.
func list(fd int, into []byte) (string, error) {
	if _, err := unix.Seek(fd, 0, 0); err != nil {
		return "", err
	}
	var names []string
	for {
		n, err := unix.Getdents(fd, into)
		if n <= 0 {
			slices.Sort(names)
			return strings.Join(names, " "), err
		}
		for rest := into[:n]; len(rest) > 0; {
			var e unix.Dirent
			copy(unsafe.Slice((*byte)(unsafe.Pointer(&e)), unsafe.Sizeof(e)), rest)
			name := unix.ByteSliceToString(rest[unsafe.Offsetof(e.Name):])
			var st unix.Stat_t
			if name != ".." && unix.Fstatat(fd, name, &st, unix.AT_SYMLINK_NOFOLLOW) == nil && (st.Ino != e.Ino || st.Mode>>12 != uint32(e.Type)) {
				name += "(wrong)"
			}
			names, rest = append(names, name), rest[e.Reclen:]
		}
	}
}

func events(queue []byte) string {
	var all []string
	for len(queue) > 0 {
		e := (*unix.InotifyEvent)(unsafe.Pointer(&queue[0]))
		name := queue[unix.SizeofInotifyEvent:][:e.Len]
		all = append(all, map[uint32]string{
			unix.IN_CREATE: "create", unix.IN_MODIFY: "modify", unix.IN_MOVED_FROM: "from", unix.IN_MOVED_TO: "to",
			unix.IN_DELETE: "delete", unix.IN_DELETE_SELF: "gone", unix.IN_IGNORED: "ignored",
		}[e.Mask]+":"+unix.ByteSliceToString(name))
		queue = queue[unix.SizeofInotifyEvent+len(name):]
	}
	return strings.Join(all, " ")
}
