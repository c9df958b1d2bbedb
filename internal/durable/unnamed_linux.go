package durable

import (
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// openUnnamed fails on a file system without O_TMPFILE, and where there is no
// /proc to link the file through.
func openUnnamed(dir *os.Root, perm fs.FileMode) (*os.File, error) {
	f, err := dir.OpenFile(".", os.O_WRONLY|unix.O_TMPFILE, perm)
	if err != nil {
		return nil, err
	}
	if err := unix.Access(procPath(f), unix.F_OK); err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

func linkUnnamed(f *os.File, dir *os.Root, name string) error {
	d, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer d.Close()
	if err := unix.Linkat(unix.AT_FDCWD, procPath(f), int(d.Fd()), name, unix.AT_SYMLINK_FOLLOW); err != nil {
		return &fs.PathError{Op: "link", Path: name, Err: err}
	}
	return nil
}

func procPath(f *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(f.Fd())) }
