package hostpath

import (
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Absolute returns p as seen from this process's working directory.
func (p Raw) Absolute() Raw {
	if p.IsAbs() {
		return p
	}
	// Unlike os.Getwd, this ignores $PWD.
	dir, _ := unix.Getwd()
	return p.From(Raw(dir))
}

// Lstat is lstat(2).
func (p Raw) Lstat() (st unix.Stat_t, err error) {
	err = unix.Lstat(string(p), &st)
	return st, err
}

// Stat is stat(2).
func (p Raw) Stat() (st unix.Stat_t, err error) {
	err = unix.Stat(string(p), &st)
	return st, err
}

// Info is [os.Stat].
func (p Raw) Info() (fs.FileInfo, error) {
	return os.Stat(string(p))
}

// Statfs is statfs(2).
func (p Raw) Statfs() (st unix.Statfs_t, err error) {
	err = unix.Statfs(string(p), &st)
	return st, err
}

// Access is access(2).
func (p Raw) Access(mode uint32) error {
	return unix.Access(string(p), mode)
}

// Readlink is [os.Readlink].
func (p Raw) Readlink() (Raw, error) {
	target, err := os.Readlink(string(p))
	return Raw(target), err
}

// EvalSymlinks is [filepath.EvalSymlinks].
func (p Raw) EvalSymlinks() (Raw, error) {
	resolved, err := filepath.EvalSymlinks(string(p))
	return Raw(resolved), err
}

// Open is open(2) with O_CLOEXEC, for a file that exists.
func (p Raw) Open(flags int) (fd int, err error) {
	return unix.Open(string(p), flags|unix.O_CLOEXEC, 0)
}

// OpenFile is [Raw.Open] as a file.
func (p Raw) OpenFile(flags int) (*os.File, error) {
	fd, err := p.Open(flags)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), string(p)), nil
}

// OpenRoot is [os.OpenRoot].
func (p Raw) OpenRoot() (*os.Root, error) {
	return os.OpenRoot(string(p))
}

// Remove is [os.Remove].
func (p Raw) Remove() error {
	return os.Remove(string(p))
}

// Glob is [filepath.Glob], with p as the pattern.
func (p Raw) Glob() ([]Raw, error) {
	matches, err := filepath.Glob(string(p))
	return List[Raw](matches), err
}
