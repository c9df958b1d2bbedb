package reach

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/canon"
)

// A location names a file whatever mount it is seen through: a file system, and
// a path from that file system's root.
type location struct{ device, path string }

func (l location) compare(k location) int {
	return cmp.Or(cmp.Compare(l.device, k.device), cmp.Compare(l.path, k.path))
}

func (l location) within(dir location) bool {
	return l.device == dir.device && canon.Within(l.path, dir.path)
}

// upward yields l and then each directory above it.
func (l location) upward(yield func(location) bool) {
	for yield(l) && len(l.path) > 1 {
		l.path = parent(l.path)
	}
}

// parent is path.Dir for a clean absolute path.
func parent(p string) string {
	if i := strings.LastIndexByte(p, '/'); i > 0 {
		return p[:i]
	}
	return "/"
}

// rebase returns where p, which lies within from, would be if from were at to.
func rebase(p, from, to string) string {
	switch {
	case from == to:
		return p
	case p == from:
		return to
	case from == "/":
		return to + p
	case to == "/":
		return p[len(from):]
	}
	return to + p[len(from):]
}

// childPrefix is what every path beneath dir starts with.
func childPrefix(dir string) string { return strings.TrimSuffix(dir, "/") + "/" }

// hostMounts is the host's mount table, sorted by mount point.
type hostMounts []canon.Mount

func newHostMounts(table []canon.Mount) hostMounts {
	if len(table) == 0 || table[0].Point != "/" {
		// In a chroot, the mount that holds the root is not listed.
		return append(hostMounts{{Point: "/", Root: "/"}}, table...)
	}
	return table
}

func (h hostMounts) search(point string) (int, bool) {
	return slices.BinarySearchFunc(h, point, func(m canon.Mount, p string) int { return cmp.Compare(m.Point, p) })
}

// holding returns the mount that the resolved path p is on.
func (h hostMounts) holding(p string) canon.Mount {
	for ; len(p) > 1; p = parent(p) {
		if i, found := h.search(p); found {
			return h[i]
		}
	}
	return h[0]
}

func (h hostMounts) locate(p string) location {
	m := h.holding(p)
	return location{m.Device, rebase(p, m.Point, m.Root)}
}

// beneath returns the mounts strictly beneath dir, parents first.
func (h hostMounts) beneath(dir string) hostMounts {
	if dir == "/" {
		return h[1:]
	}
	prefix := dir + "/"
	from, _ := h.search(prefix)
	to := from
	for to < len(h) && strings.HasPrefix(h[to].Point, prefix) {
		to++
	}
	return h[from:to]
}

// trees returns every piece of a file system that appears at or beneath p.
func (h hostMounts) trees(p string) []location {
	trees := []location{h.locate(p)}
	for _, m := range h.beneath(p) {
		trees = append(trees, location{m.Device, m.Root})
	}
	return trees
}

// A lookup is a path on the host, followed to its end.
type lookup struct {
	m *Model
	// file is the end, as it is once bwrap has made its mount points.
	file canon.File
	// trail holds every entry on the way that exists by then, symlinks included.
	trail []canon.File
	// placeholder says that only bwrap made the end.
	placeholder bool
}

func (m *Model) resolve(p string) *lookup {
	l := &lookup{m: m, trail: make([]canon.File, 0, 8)}
	if !path.IsAbs(p) {
		l.file = canon.File{Path: p, Type: canon.Unknown}
		return l
	}
	l.file = canon.Resolve(l, p)
	l.placeholder = l.placeholder && exists(l.file.Type)
	return l
}

// Lstat implements [canon.Host].
func (l *lookup) Lstat(p string) canon.File {
	f := l.m.in.Host.Lstat(p)
	l.placeholder = false
	if f.Type == canon.Absent {
		if made, ok := l.m.made[l.m.host.locate(p)]; ok {
			f.Type, f.Target, l.placeholder = made.Type, made.Target, true
		}
	}
	if exists(f.Type) && p != "/" {
		l.trail = append(l.trail, f)
	}
	return f
}

// MountTable implements [canon.Host].
func (l *lookup) MountTable() []canon.Mount { return l.m.host }

func exists(t canon.FileType) bool { return t != canon.Absent && known(t) }

func known(t canon.FileType) bool { return t != canon.Unknown && t != canon.Denied }

func isDevice(t canon.FileType) bool { return t == canon.CharDevice || t == canon.BlockDevice }
