// Package durable writes files so that a crash leaves the old content or the
// new, and never follows a symlink at the file's own name.
package durable

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// TempPrefix begins the name of a file that is still being written.
const TempPrefix = ".receipt-tmp-"

// Replace makes data the content of name in dir, whatever was there.
func Replace(dir *os.Root, name string, data []byte, perm fs.FileMode) error {
	return replace(dir, name, perm, writeAll(data))
}

func replace(dir *os.Root, name string, perm fs.FileMode, write func(*os.File) error) error {
	temp, err := writeTemp(dir, perm, write)
	if err != nil {
		return err
	}
	if err := dir.Rename(temp, name); err != nil {
		return errors.Join(err, dir.Remove(temp))
	}
	return syncDir(dir)
}

// Create makes name in dir with data as its content. It fails with
// [fs.ErrExist] if anything is there.
func Create(dir *os.Root, name string, data []byte, perm fs.FileMode) error {
	temp, err := writeTemp(dir, perm, writeAll(data))
	if err != nil {
		return err
	}
	err = dir.Link(temp, name)
	if removeErr := dir.Remove(temp); err != nil || removeErr != nil {
		return errors.Join(err, removeErr)
	}
	return syncDir(dir)
}

// ReplaceFile is [Replace] for a path.
func ReplaceFile(name string, data []byte, perm fs.FileMode) error {
	return atPath(name, data, perm, Replace)
}

// CreateFile is [Create] for a path.
func CreateFile(name string, data []byte, perm fs.FileMode) error {
	return atPath(name, data, perm, Create)
}

func atPath(name string, data []byte, perm fs.FileMode, write func(*os.Root, string, []byte, fs.FileMode) error) error {
	dirName, base := filepath.Split(name)
	dir, err := os.OpenRoot(dirName + ".")
	if err == nil {
		defer dir.Close()
		err = write(dir, base, data, perm)
	}
	if err != nil {
		return &fs.PathError{Op: "writing", Path: name, Err: Cause(err)}
	}
	return nil
}

// Cause strips the operation and the path from err, since the name of a
// temporary file means nothing to a user.
func Cause(err error) error {
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

func writeTemp(dir *os.Root, perm fs.FileMode, write func(*os.File) error) (string, error) {
	temp := TempPrefix + rand.Text()
	f, err := dir.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return "", err
	}
	if err = write(f); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err != nil {
		return "", errors.Join(err, dir.Remove(temp))
	}
	return temp, nil
}

func syncDir(dir *os.Root) error {
	if runtime.GOOS == "windows" {
		return nil // It cannot sync a directory.
	}
	f, err := dir.Open(".")
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
