package probe

import (
	"errors"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/receipt/internal/bwrap"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// An actor makes system calls, inside the sandbox or outside it. So a trial and
// its control are the same code.
type actor struct {
	call func(number uintptr, args ...bwrap.Arg) (int, error)
}

// callHere makes a system call in this process.
func callHere(number uintptr, args ...bwrap.Arg) (int, error) {
	var pins runtime.Pinner
	defer pins.Unpin()
	var v [6]uintptr
	for i, arg := range args {
		if v[i] = uintptr(arg.Number); len(arg.Data) > 0 {
			pins.Pin(&arg.Data[0])
			v[i] = uintptr(unsafe.Pointer(&arg.Data[0]))
		}
	}
	for {
		switch n, _, errno := unix.Syscall6(number, v[0], v[1], v[2], v[3], v[4], v[5]); errno {
		case 0:
			return int(n), nil
		case unix.EINTR:
		default:
			return -1, errno
		}
	}
}

func number(n int) bwrap.Arg     { return bwrap.Arg{Number: n} }
func buffer(b []byte) bwrap.Arg  { return bwrap.Arg{Data: b} }
func pathArg(p string) bwrap.Arg { return buffer(append([]byte(hostpath.Escaped(p).Raw()), 0)) }
func bytesOf[T any](v *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(v)), unsafe.Sizeof(*v)) }
func (a actor) closeFD(fd int)   { _, _ = a.call(unix.SYS_CLOSE, number(fd)) }
func isDenial(err error) bool    { return errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM) }
func isMissing(err error) bool   { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) }
func isFiltered(err error) bool  { return errors.Is(err, bwrap.ErrFiltered) }

// openAt never blocks on a FIFO or a lease, and takes no terminal.
func (a actor) openAt(dir int, path string, flags int) (int, error) {
	return a.call(unix.SYS_OPENAT, number(dir), pathArg(path), number(flags|unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOCTTY), number(0o600))
}

// open opens path and closes it again.
func (a actor) open(path string, flags int) error {
	fd, err := a.openAt(unix.AT_FDCWD, path, flags)
	if err == nil {
		a.closeFD(fd)
	}
	return err
}

// An inode is a file, whatever its name.
type inode struct {
	device, number uint64
	format         uint32
	// special is the device that a device file stands for.
	special uint64
}

func (i inode) isDir() bool    { return i.format == unix.S_IFDIR }
func (i inode) isDevice() bool { return i.format == unix.S_IFCHR || i.format == unix.S_IFBLK }
func (i inode) isNull() bool   { return i.format == unix.S_IFCHR && i.special == unix.Mkdev(1, 3) }

// look returns the file that path leads to, and does not open it.
func (a actor) look(path string) (inode, error) { return a.lookAt(unix.AT_FDCWD, path) }

func (a actor) lookAt(dir int, path string) (inode, error) {
	fd, err := a.openAt(dir, path, unix.O_PATH)
	if err != nil {
		return inode{}, err
	}
	defer a.closeFD(fd)
	return a.identify(fd)
}

var errNoStat = errors.New("fstat is denied")

func (a actor) identify(fd int) (inode, error) {
	var st unix.Stat_t
	if _, err := a.call(unix.SYS_FSTAT, number(fd), buffer(bytesOf(&st))); err != nil {
		return inode{}, errNoStat
	}
	return inode{uint64(st.Dev), st.Ino, st.Mode & unix.S_IFMT, uint64(st.Rdev)}, nil //nolint:unconvert // Their widths vary.
}

// mountOf describes the mount that path is on, or is zero.
func (a actor) mountOf(path string) (fs unix.Statfs_t) {
	_, _ = a.call(unix.SYS_STATFS, pathArg(path), buffer(bytesOf(&fs)))
	return fs
}

// access asks whether path could be opened, where opening it might do something.
func (a actor) access(path string, mode int) error {
	_, err := a.call(unix.SYS_FACCESSAT2, number(unix.AT_FDCWD), pathArg(path), number(mode), number(unix.AT_EACCESS))
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) || isFiltered(err) { // It dates from Linux 5.8.
		_, err = a.call(unix.SYS_FACCESSAT, number(unix.AT_FDCWD), pathArg(path), number(mode))
	}
	return err
}

// create makes a file in dir that has no name, and so is gone when it is closed.
func (a actor) create(dir string) error {
	err := a.open(dir, unix.O_TMPFILE|unix.O_WRONLY)
	if errors.Is(err, unix.EOPNOTSUPP) {
		// NFS and FUSE have no such files. The kernel finds that out only after it
		// has checked the mount and the permissions.
		return a.access(dir, unix.W_OK|unix.X_OK)
	}
	return err
}

// fill opens path and fills data from it by call, such as read, until visit
// returns false or nothing is left.
func (a actor) fill(path string, call uintptr, visit func(data []byte) bool) error {
	fd, err := a.openAt(unix.AT_FDCWD, path, unix.O_RDONLY)
	if err != nil {
		return err
	}
	defer a.closeFD(fd)
	for data := make([]byte, 4096); ; {
		n, err := a.call(call, number(fd), buffer(data), number(len(data)))
		if err != nil || n == 0 || !visit(data[:n]) {
			return err
		}
	}
}
