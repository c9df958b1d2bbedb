package hostfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
)

// ReadProc reads a file of /proc or /sys. It spares the system calls that
// [os.ReadFile] spends on the poller, which add up under every command.
func ReadProc(name string) (string, error) {
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", &fs.PathError{Op: "open", Path: name, Err: err}
	}
	defer unix.Close(fd)
	data := make([]byte, 0, 2048)
	for {
		data = slices.Grow(data, 512)
		n, err := unix.Read(fd, data[len(data):cap(data)])
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return "", &fs.PathError{Op: "read", Path: name, Err: err}
		case n == 0:
			return string(data), nil
		default:
			data = data[:len(data)+n]
		}
	}
}

// ReadList reads a file of /proc that ends each item with NUL.
func ReadList(name string) ([]string, error) {
	data, err := ReadProc(name)
	if data == "" {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(data, "\x00"), "\x00"), err
}

// Field returns the value of a "Name: value" line, as in /proc/PID/status.
func Field(lines, name string) string {
	for line := range strings.Lines(lines) {
		if key, value, _ := strings.Cut(line, ":"); key == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// Descriptors lists the open descriptors of the process at procDir.
func Descriptors(procDir string) ([]int, error) {
	entries, err := os.ReadDir(procDir + "/fd")
	if err != nil {
		return nil, err
	}
	var fds []int
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil {
			fds = append(fds, fd)
		}
	}
	return fds, nil
}

// Describe describes descriptor fd of the process at procDir.
func Describe(procDir string, fd int) (canon.OpenFile, error) {
	link := fmt.Sprintf("%s/fd/%d", procDir, fd)
	name, err := os.Readlink(link)
	if err != nil {
		return canon.OpenFile{}, err
	}
	var st unix.Stat_t
	if err := unix.Stat(link, &st); err != nil {
		return canon.OpenFile{}, &fs.PathError{Op: "stat", Path: link, Err: err}
	}
	info, err := ReadProc(fmt.Sprintf("%s/fdinfo/%d", procDir, fd))
	if err != nil {
		return canon.OpenFile{}, err
	}
	flags, err := strconv.ParseUint(Field(info, "flags"), 8, 32)
	if err != nil {
		return canon.OpenFile{}, fmt.Errorf("descriptor %d has no flags: %w", fd, err)
	}
	file := canon.OpenFile{Descriptor: canon.Descriptor{Kind: fileType(st.Mode), Mode: access(flags)}}
	switch {
	case path.IsAbs(name) && (st.Nlink > 0 || file.Kind == canon.Directory):
		file.Path = canon.Escape(path.Clean(name))
	case path.IsAbs(name):
		// It was deleted, or is a memfd. Its old name may be anything.
	case file.Kind == canon.Socket:
		file.Mode = ""
	case file.Kind != canon.FIFO:
		file.Kind, file.Mode, file.Name = canon.Other, "", canon.Escape(name)
	}
	return file, nil
}

func access(flags uint64) canon.Access {
	switch {
	case flags&unix.O_PATH != 0:
		return canon.PathOnly
	case flags&unix.O_ACCMODE == unix.O_RDONLY:
		return canon.Read
	case flags&unix.O_ACCMODE == unix.O_WRONLY:
		return canon.Write
	}
	return canon.ReadWrite
}

// Context returns this process as the caller of bwrap, less its environment,
// descriptors and keys.
func Context() (canon.Context, *Recorder, error) {
	host, err := New()
	if err != nil {
		return canon.Context{}, nil, fmt.Errorf("cannot read the mount table; is /proc mounted? %w", err)
	}
	ctx := canon.Context{Root: os.Getuid() == 0, Host: host}
	// Unlike os.Getwd, this ignores $PWD. It fails if the directory is gone.
	ctx.Dir, _ = unix.Getwd()
	var sets [2]unix.CapUserData
	if err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]); err != nil {
		return canon.Context{}, nil, fmt.Errorf("reading this process's capabilities: %w", err)
	}
	ctx.Capabilities = canon.Capabilities(sets[1].Effective)<<32 | canon.Capabilities(sets[0].Effective)
	return ctx, host, nil
}
