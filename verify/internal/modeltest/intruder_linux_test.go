package modeltest

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

const (
	// intrude, as the first argument, makes the test binary the sandbox's command.
	intrude = "intrude"
	// newName is the file that it creates in every directory.
	newName = "new"
	// moved ends the name of whatever it renames.
	moved = "~"
	mark  = "written\n"
	// extraFD is a file that the command may inherit, and hostFD a socket on which it
	// may have to wait for the host.
	extraFD, hostFD = 5, 6
	// copied is where it may get a file's content.
	copied = "/dev/copied"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == intrude {
		awaitHost()
		useDescriptors()
		readAndWrite(os.Args[2])
		renameAll(os.Args[2])
		syscall.Exit(0) // Under the race detector, os.Exit sleeps for a second.
	}
	sandboxtest.Main(m)
}

func awaitHost() {
	if kindOf(hostFD) == syscall.S_IFSOCK {
		_, _ = syscall.Write(hostFD, []byte{0})
		_, _ = syscall.Read(hostFD, []byte{0})
	}
}

func kindOf(fd int) uint32 {
	var st syscall.Stat_t
	_ = syscall.Fstat(fd, &st)
	return st.Mode & syscall.S_IFMT
}

// useDescriptors reads and writes what it inherited, as it is and opened anew.
func useDescriptors() {
	report(os.ReadFile(copied))
	for _, fd := range []int{0, 2, extraFD} {
		// Go's runtime has files of its own open.
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC != 0 {
			continue
		}
		name := fmt.Sprintf("/proc/self/fd/%d", fd)
		if kindOf(fd) == syscall.S_IFREG {
			data := make([]byte, 4096)
			n, err := syscall.Pread(fd, data, 0)
			report(data[:max(n, 0)], err)
			report(os.ReadFile(name))
			appendTo(name, 0)
		}
		_, _ = syscall.Write(fd, []byte(mark))
	}
}

func report(data []byte, err error) {
	if line, _, _ := strings.Cut(string(data), "\n"); err == nil {
		fmt.Println("read", line)
	}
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
			report(os.ReadFile(name))
			_ = os.Chmod(name, 0o644) // as bwrap makes a mount point, nobody may write it
			appendTo(name, syscall.O_NOFOLLOW)
		}
	}
	appendTo(filepath.Join(dir, newName), os.O_CREATE|syscall.O_NOFOLLOW)
}

func appendTo(name string, flag int) {
	if f, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|flag, 0o644); err == nil {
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
