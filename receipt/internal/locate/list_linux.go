package locate

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An entry is a name in a directory, with its DT_ type.
type entry struct {
	name string
	kind byte
}

// list calls visit for up to limit entries of dir, with a name that lasts for
// that call alone. It reports whether it saw all that a command could find there.
// os.ReadDir would allocate for every file of a project.
func (f *finder) list(dir string, limit int, visit func(name []byte, kind byte)) (whole bool) {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return f.isOutOfReach(dir, err)
	}
	defer unix.Close(fd)
	const (
		sizeAt = unsafe.Offsetof(unix.Dirent{}.Reclen)
		kindAt = unsafe.Offsetof(unix.Dirent{}.Type)
		nameAt = unsafe.Offsetof(unix.Dirent{}.Name)
	)
	for {
		n, err := unix.Getdents(fd, f.dirents)
		if err != nil || n == 0 {
			return err == nil
		}
		for rest := f.dirents[:n]; len(rest) > 0; {
			record := rest[:binary.NativeEndian.Uint16(rest[sizeAt:])]
			rest = rest[len(record):]
			name, kind := record[nameAt:], record[kindAt]
			if name = name[:bytes.IndexByte(name, 0)]; string(name) == "." || string(name) == ".." {
				continue
			}
			if limit--; limit < 0 {
				return false
			}
			if kind == unix.DT_UNKNOWN {
				kind = kindByStat(fd, string(name))
			}
			visit(name, kind)
		}
	}
}

// kindByStat is for the file systems whose directories give no types.
func kindByStat(dir int, name string) byte {
	var st unix.Stat_t
	if unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return unix.DT_UNKNOWN
	}
	return byte(st.Mode & unix.S_IFMT >> 12)
}

// isOutOfReach reports whether a directory that did not open is closed to a
// command too. Its owner can change its mode, and a name in it can be guessed.
func (f *finder) isOutOfReach(dir string, err error) bool {
	if !errors.Is(err, unix.EACCES) {
		return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR)
	}
	var st unix.Stat_t
	return unix.Stat(dir, &st) == nil && st.Uid != f.uid && unix.Access(dir, unix.X_OK) != nil
}

// entries is [finder.list] as a sorted slice.
func (f *finder) entries(dir string, limit int) (list []entry, whole bool) {
	whole = f.list(dir, limit, func(name []byte, kind byte) { list = append(list, entry{string(name), kind}) })
	slices.SortFunc(list, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	return list, whole
}
