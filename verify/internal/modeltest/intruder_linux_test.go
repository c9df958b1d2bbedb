package modeltest

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/sandboxtest"
)

const (
	// intrude, as the first argument, makes the test binary the sandbox's command.
	intrude = "intrude"
	// newName is the file that it creates in every directory.
	newName = "new"
	// moved ends the name of whatever it renames.
	moved = "~"
	mark  = "written\n"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == intrude {
		readAndWrite(os.Args[2])
		renameAll(os.Args[2])
		os.Exit(0)
	}
	sandboxtest.Main(m)
}

// readAndWrite prints the first line of every file beneath dir, appends to each,
// and adds one to each directory. It knows nothing of the model or the options.
func readAndWrite(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		switch info, err := os.Lstat(name); {
		case err != nil:
		case info.IsDir():
			readAndWrite(name)
		case info.Mode().IsRegular():
			if data, err := os.ReadFile(name); err == nil {
				line, _, _ := strings.Cut(string(data), "\n")
				fmt.Println("read", line)
			}
			_ = os.Chmod(name, 0o644) // as bwrap makes a mount point, nobody may write it
			appendTo(name, 0)
		}
	}
	appendTo(filepath.Join(dir, newName), os.O_CREATE)
}

func appendTo(name string, flag int) {
	if f, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|syscall.O_NOFOLLOW|flag, 0o644); err == nil {
		_, _ = f.WriteString(mark)
		_ = f.Close()
	}
}

// renameAll renames whatever it can beneath dir. It opens every directory first,
// since a rename can move the mounts that lead to the others.
func renameAll(dir string) {
	var dirs []*os.File
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			if f, err := os.Open(name); err == nil {
				dirs = append(dirs, f)
			}
		}
		return nil
	})
	for _, d := range dirs {
		names, _ := d.Readdirnames(0)
		for _, name := range names {
			if !strings.HasSuffix(name, moved) && name != newName {
				_ = syscall.Renameat(int(d.Fd()), name, int(d.Fd()), name+moved)
			}
		}
	}
}
