package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"
)

// A file has no owner and no time, and so nothing of the machine that built it.
type file struct {
	name string
	mode fs.FileMode
	data []byte
}

type tree []file

func readTree(dir string, mode fs.FileMode) (t tree, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		t = append(t, file{name, mode, data})
		return err
	})
	return t, err
}

// under returns t moved into dir.
func (t tree) under(dir string) tree {
	t = slices.Clone(t)
	for i := range t {
		t[i].name = path.Join(dir, t[i].name)
	}
	return t
}

// write puts t in dir, with modes that owe nothing to the umask.
func (t tree) write(dir string, modified time.Time) error {
	modes := map[string]fs.FileMode{}
	for _, f := range t {
		name := filepath.Join(dir, f.name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(name, f.data, f.mode); err != nil {
			return err
		}
		modes[name] = f.mode
		for name != dir {
			name = filepath.Dir(name)
			modes[name] = 0o755
		}
	}
	for name, mode := range modes {
		if err := os.Chmod(name, mode); err != nil {
			return err
		}
		if err := os.Chtimes(name, modified, modified); err != nil {
			return err
		}
	}
	return nil
}

func (t tree) tarGz(modified time.Time) ([]byte, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, f := range t {
		if err := w.WriteHeader(&tar.Header{Name: f.name, Mode: int64(f.mode), Size: int64(len(f.data)), ModTime: modified}); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.data); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return compress(archive.Bytes()), nil
}

func (t tree) zip(modified time.Time) ([]byte, error) {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, f := range t {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: modified}
		header.SetMode(f.mode)
		member, err := w.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := member.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return archive.Bytes(), err
}

func compress(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	// Writing to memory cannot fail.
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}
