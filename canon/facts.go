package canon

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"sort"
	"strings"
)

// A Host answers questions about the host's files: the machine itself for the
// wrapper, and recorded [Facts] for a verifier.
type Host interface {
	// Lstat describes p, a clean absolute path with no symlink before its last
	// component.
	Lstat(p string) File
	// MountTable returns the host's mounts that no other mount covers, sorted
	// by mount point.
	MountTable() []Mount
}

// MaxPath is the length, once escaped, beyond which the kernel takes no path.
// Nothing is known of a longer one.
const MaxPath = 3 * 4096

// Facts is the part of a [Host] that the wrapper looked at.
type Facts struct {
	// Files is sorted by path.
	Files  []File  `json:"files,omitempty"`
	Mounts []Mount `json:"mounts,omitempty"`
}

// MountTable implements [Host].
func (f *Facts) MountTable() []Mount { return f.Mounts }

// Lstat implements [Host].
func (f *Facts) Lstat(p string) File {
	// By index, since copying each file costs more than comparing it.
	if i := sort.Search(len(f.Files), func(i int) bool { return f.Files[i].Path >= p }); i < len(f.Files) && f.Files[i].Path == p {
		return f.Files[i]
	}
	slash := strings.LastIndexByte(p, '/')
	if slash < 0 || p == "/" || len(p) > MaxPath {
		return File{Path: p, Type: Unknown}
	}
	switch parent := f.Lstat(p[:max(slash, 1)]); parent.Type {
	case Directory:
		if _, absent := slices.BinarySearch(parent.Absent, p[slash+1:]); absent || parent.Empty {
			return File{Path: p, Type: Absent}
		}
	case Denied:
		return File{Path: p, Type: Denied}
	case Absent, Regular, Socket, FIFO, CharDevice, BlockDevice:
		return File{Path: p, Type: Absent}
	}
	return File{Path: p, Type: Unknown}
}

// Validate reports whether f is sorted, as [Facts.Lstat] needs it to be.
func (f *Facts) Validate() error {
	for i, file := range f.Files {
		if !isCleanPath(file.Path) || i > 0 && f.Files[i-1].Path >= file.Path || !slices.IsSorted(file.Absent) {
			return fmt.Errorf("watched path %.200q is malformed, repeated or out of order", file.Path)
		}
	}
	if !slices.IsSortedFunc(f.Mounts, func(a, b Mount) int { return cmp.Compare(a.Point, b.Point) }) {
		return errors.New("the host's mounts are out of order")
	}
	return nil
}

// maxLinks is the kernel's limit on symlinks in one lookup.
const maxLinks = 40

// Resolve follows the symlinks in the absolute path p as the kernel would, so
// that "link/.." is the parent of the link's target. If it meets something that
// is absent, denied or unknown, the result has that type, and the path that p
// would have if the rest of it were plain directories.
func Resolve(host Host, p string) File {
	at, rest := host.Lstat("/"), p
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		switch at.Type {
		case Directory:
		case Absent, Denied, Unknown:
			return File{Path: path.Join(at.Path, name, rest), Type: at.Type}
		default:
			return File{Path: path.Join(at.Path, name, rest), Type: Absent}
		}
		next := host.Lstat(child(at.Path, name, p))
		if next.Type != Link {
			at = next
			continue
		}
		if links++; links > maxLinks {
			return File{Path: path.Join(next.Path, rest), Type: Unknown}
		}
		if path.IsAbs(next.Target) {
			at = host.Lstat("/")
		}
		rest = next.Target + "/" + rest
	}
	return at
}

// child is [path.Join] for a clean dir and a name with no slash. It is quicker,
// above all when the result is the start of likely, which then needs no copy.
func child(dir, name, likely string) string {
	if name == "" || name == "." || name == ".." {
		return path.Join(dir, name)
	}
	dir = strings.TrimSuffix(dir, "/")
	if rest, ok := strings.CutPrefix(likely, dir); ok && strings.HasPrefix(rest, "/") && strings.HasPrefix(rest[1:], name) {
		return likely[:len(dir)+1+len(name)]
	}
	return dir + "/" + name
}

// Within reports whether the clean absolute path p is dir or lies beneath it.
func Within(p, dir string) bool {
	rest, ok := strings.CutPrefix(p, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}
