package changes

import (
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/internal/dirlist"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
	"github.com/sandbox-receipt/receipt/receipt/internal/stamp"
)

// kernelDirs and kernelTypes hold no files, but the kernel's state.
var (
	kernelDirs  = []string{"/dev", "/proc", "/sys"}
	kernelTypes = []string{
		"binfmt_misc", "bpf", "cgroup", "cgroup2", "configfs", "debugfs", "devpts", "devtmpfs", "efivarfs", "mqueue", "nsfs", "proc",
		"rpc_pipefs", "securityfs", "sysfs", "tracefs",
	}
)

// comparisonOf works out what to compare.
func comparisonOf(l *receipt.Launch, host canon.Host, skip []hostpath.Raw) *receipt.Comparison {
	m := l.ReachOn(host)
	_, handed := m.HandedFiles("/")
	// After sudo -u, standard output is often a file that this user cannot look up.
	handed = slices.DeleteFunc(handed, func(g reach.Grant) bool { return host.Lstat(g.Path).Type == canon.Denied })
	var writable []string
	for _, g := range append(m.AsMounted().Grants(nil).Writable, handed...) {
		if !slices.Contains([]canon.FileType{canon.CharDevice, canon.BlockDevice, canon.FIFO, canon.Socket}, host.Lstat(g.Path).Type) {
			writable = append(writable, g.Path)
		}
	}

	left := slices.Clone(kernelDirs)
	for _, mount := range host.MountTable() {
		if slices.Contains(kernelTypes, mount.Type) {
			left = append(left, mount.Point)
		}
	}
	for _, dir := range skip {
		left = append(left, string(dir.Absolute().Resolved(host)))
	}
	for _, op := range l.Sandbox.Filesystem {
		if op.Kind == canon.Overlay {
			left = append(left, op.Work)
		}
	}

	c := &receipt.Comparison{Paths: []string{}}
	for _, p := range writable {
		// /dev/shm holds real files, and is compared where it is given without the rest of /dev.
		isShared := canon.Within(p, "/dev/shm") && !within("/dev", writable)
		if slices.ContainsFunc(left, func(dir string) bool { return canon.Within(p, dir) && (dir != "/dev" || !isShared) }) {
			c.Skipped = append(c.Skipped, p)
		} else {
			c.Paths = append(c.Paths, p)
		}
	}
	for _, dir := range left {
		if within(dir, c.Paths) && m.AsMounted().Beneath(dir).Change().Verdict != reach.No {
			c.Skipped = append(c.Skipped, dir)
		}
	}
	slices.Sort(c.Paths)
	c.Paths, c.Skipped = slices.Compact(c.Paths), outermost(c.Skipped)
	return c
}

func within(p string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return canon.Within(p, dir) })
}

func outermost(dirs []string) (outer []string) {
	for _, dir := range slices.Sorted(slices.Values(dirs)) {
		if !within(dir, outer) {
			outer = append(outer, dir)
		}
	}
	return outer
}

// A cover is what a mount does to a part of a writable directory.
type cover uint8

const (
	uncovered cover = iota
	// readOnly is walked, for its symlinks and repositories. What differs there is the host's doing.
	readOnly
	// hidden is never entered.
	hidden
)

// A scope is what the walks take in.
type scope struct {
	lister *dirlist.Lister
	roots  []hostpath.Raw
	// apart holds the paths that a walk passes over: the other roots, and what is skipped.
	apart map[hostpath.Raw]bool
	// points holds where the covers are at launch. A walk goes by covers instead: if the
	// command renames the directory above a mount, the mount moves, and frees its name.
	points map[hostpath.Raw]cover
	covers map[stamp.ID]cover
}

func scopeOf(c *receipt.Comparison, m *reach.Model, lister *dirlist.Lister) *scope {
	s := &scope{
		lister: lister, roots: raw(c.Paths), apart: map[hostpath.Raw]bool{}, points: map[hostpath.Raw]cover{}, covers: map[stamp.ID]cover{},
	}
	for _, p := range slices.Concat(s.roots, raw(c.Skipped), raw(kernelDirs)) {
		s.apart[p] = true
	}
	for _, p := range m.CoveredPaths() {
		switch a := m.Path(p); {
		case !within(p, c.Paths), a.File.Path != p, a.Write.Verdict != reach.No:
		case a.Read.Verdict == reach.No:
			s.points[hostpath.Escaped(p).Raw()] = hidden
		default:
			s.points[hostpath.Escaped(p).Raw()] = readOnly
		}
	}
	s.identify()
	return s
}

// identify notes the files that are covered. Some exist only once bwrap has made them.
func (s *scope) identify() {
	for p, c := range s.points {
		if st, err := p.Lstat(); err == nil {
			s.covers[stamp.Of(&st).ID] = c
		}
	}
}
