package durable

import (
	"bufio"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// StreamFile is [ReplaceFile] for content too large to hold in memory. If write
// fails, its error is returned as it is, and name is left alone.
func StreamFile(name string, perm fs.FileMode, write func(io.Writer) error) error {
	var failure error
	dirName, base := filepath.Split(name)
	dir, err := os.OpenRoot(dirName + ".")
	if err == nil {
		defer dir.Close()
		err = publish(dir, perm, unnamedDraft, func(f *os.File) error {
			w := bufio.NewWriter(f)
			written := write(w)
			// A failed write is remembered, and is the cause of whatever followed.
			if err := w.Flush(); err != nil {
				return err
			}
			failure = written
			return failure
		}, func(d *draft) error { return d.rename(base) })
	}
	if failure != nil || err == nil {
		return failure
	}
	return &fs.PathError{Op: "writing", Path: name, Err: Cause(err)}
}

func writeAll(data []byte) func(*os.File) error {
	return func(f *os.File) error {
		_, err := f.Write(data)
		return err
	}
}
