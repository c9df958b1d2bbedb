package autorun

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

func isPossible(name hostpath.Raw) bool {
	for part := range strings.SplitSeq(string(name), "/") {
		if len(part) > unix.NAME_MAX {
			return false
		}
	}
	return len(name) < unix.PathMax && !strings.Contains(string(name), "\x00")
}

func exists(name hostpath.Raw) bool {
	_, err := name.Lstat()
	return err == nil
}

// modeOf follows symlinks, and returns 0 if it finds nothing.
func modeOf(name hostpath.Raw) uint32 {
	st, err := name.Stat()
	if err != nil {
		return 0
	}
	return st.Mode
}

// modeOfWord is [modeOf] for what the words of scripts may name. They repeat themselves.
func (s *search) modeOfWord(name hostpath.Raw) uint32 {
	mode, known := s.modes[name]
	if !known {
		if mode = modeOf(name); len(s.modes) < maxFound {
			s.modes[name] = mode
		}
	}
	return mode
}

func isDir(name hostpath.Raw) bool     { return modeOf(name)&unix.S_IFMT == unix.S_IFDIR }
func isRegular(name hostpath.Raw) bool { return modeOf(name)&unix.S_IFMT == unix.S_IFREG }

// isFIFO is false for a name such as /dev/stdin, which means something else to each process.
func isFIFO(name hostpath.Raw) bool {
	return modeOf(name)&unix.S_IFMT == unix.S_IFIFO && !name.IsMagic()
}

// resolve follows the symlinks of as much of name as exists.
func (s *search) resolve(name hostpath.Raw) hostpath.Raw {
	dir, base := path.Split(strings.TrimRight(string(name), "/"))
	if dir == "" {
		return "/"
	}
	resolved, known := s.resolved[name]
	if !known {
		resolved = s.resolve(hostpath.Raw(dir + "x").Dir()).Join(base)
		if _, err := resolved.Readlink(); err == nil || strings.Contains(dir, "/../") {
			if target, err := name.EvalSymlinks(); err == nil {
				resolved = target
			}
		}
		s.resolved[name] = resolved
	}
	return resolved
}

// from returns name as seen from the resolved directory dir. It keeps a ".." that
// follows another name, since what that means depends on symlinks.
func from(dir hostpath.Raw, name string) hostpath.Raw {
	if path.IsAbs(name) {
		dir = "/"
	}
	leading := true
	for part := range strings.SplitSeq(name, "/") {
		switch {
		case part == "", part == ".":
		case part == ".." && leading:
			dir = dir.Dir()
		case len(dir) < unix.PathMax:
			dir, leading = dir.Child(part), false
		}
	}
	return dir
}

func inHome(home hostpath.Raw, name string) hostpath.Raw { return from("/", string(home.Child(name))) }

// open returns a regular file of at most limit bytes and its size, or nil.
func (s *search) open(name hostpath.Raw, limit int64) (*os.File, int64) {
	// Opening a device can have an effect, and opening a FIFO can wait.
	if s.err != nil || !isRegular(name) {
		return nil, 0
	}
	f, err := name.OpenFile(unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY)
	if err != nil {
		return nil, 0
	}
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		switch s.bytes += info.Size(); {
		case info.Size() > limit:
			s.exceed(name, fmt.Sprint(limit>>20, " MiB in one file"))
		case s.bytes > maxTotalBytes:
			s.exceed(name, fmt.Sprint(maxTotalBytes>>20, " MiB in all"))
		default:
			return f, info.Size()
		}
	}
	f.Close()
	return nil, 0
}

// read returns a regular file's content, or "".
func (s *search) read(name hostpath.Raw) string {
	f, size := s.open(name, maxFileBytes)
	if f == nil {
		return ""
	}
	defer f.Close()
	data := make([]byte, size)
	n, _ := io.ReadFull(f, data)
	return string(data[:n])
}

// readPath returns the content of a file that names a directory.
func (s *search) readPath(name hostpath.Raw) string {
	content, _, _ := strings.Cut(strings.TrimRight(s.read(name), "\r\n"), "\x00")
	return content
}

// list returns a directory's entries, sorted.
func (s *search) list(dir hostpath.Raw) (entries []fs.DirEntry) {
	f, err := dir.OpenFile(unix.O_RDONLY | unix.O_DIRECTORY)
	if err != nil {
		return nil
	}
	defer f.Close()
	for s.step(dir) {
		batch, err := f.ReadDir(1024)
		entries, s.steps = append(entries, batch...), s.steps+int64(len(batch))
		if err != nil {
			break
		}
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries
}

func isDenied(name hostpath.Raw) bool {
	_, err := name.Lstat()
	return errors.Is(err, unix.EACCES)
}

type inode struct{ device, number uint64 }

// A linkedFile is one that is obeyed, and has other hard links.
type linkedFile struct {
	kind reach.Kind
	name hostpath.Raw
}

func identify(st *unix.Stat_t) inode { return inode{uint64(st.Dev), st.Ino} } //nolint:unconvert // Its width depends on the architecture.

func (s *search) noteLinks(name hostpath.Raw, kind reach.Kind) {
	st, err := name.Stat()
	if err == nil && st.Mode&unix.S_IFMT == unix.S_IFREG && st.Nlink > 1 {
		s.linked[identify(&st)] = linkedFile{kind, s.resolve(name)}
	}
}

// findHardLinks locates the other names of obeyed files. Only a walk can find
// them, and few projects need one.
func (s *search) findHardLinks() {
	if len(s.linked) == 0 {
		return
	}
	devices := map[uint64]bool{}
	for id := range s.linked {
		devices[id.device] = true
	}
	var walk func(name hostpath.Raw)
	walk = func(name hostpath.Raw) {
		st, err := name.Lstat()
		if err != nil {
			return
		}
		if file, ok := s.linked[identify(&st)]; ok && file.name != name {
			s.locate(name, file.kind)
		}
		if st.Mode&unix.S_IFMT == unix.S_IFDIR && devices[identify(&st).device] {
			for _, entry := range s.list(name) {
				walk(name.Join(entry.Name()))
			}
		}
	}
	for _, dir := range s.Writable {
		// A sandbox that can write a whole home has a graver finding.
		if !slices.ContainsFunc(s.Homes, func(home hostpath.Raw) bool { return s.resolve(home).Within(dir) }) {
			walk(dir)
		}
	}
}
