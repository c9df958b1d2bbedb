package probe

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// maxSamples bounds the entries of a directory tree that stand for the whole.
const maxSamples = 100

// samples returns the host files that t is tried on. What another option mounts
// from beneath t is always among them, since that is how a mask is gone around.
func (p *prober) samples(t target) []string {
	if !t.deep || t.Action == connecting {
		return []string{t.Target}
	}
	roots := []string{t.Target}
	others := p.sources()
	for _, d := range p.descriptors {
		others = append(others, d.path)
	}
	// A host mount has flags of its own, which --remount-ro leaves as they are.
	if t.Action == writing {
		for _, m := range p.hostMounts {
			others = append(others, m.Point)
		}
	}
	for _, other := range others {
		if other != "" && canon.Within(other, t.Target) && !withinAny(other, t.holes) && !slices.Contains(roots, other) {
			roots = append(roots, other)
		}
	}
	// A watched symlink may lead out of t.
	for _, watched := range p.launch.Watch {
		file := canon.Resolve(p.host, watched)
		if (canon.Within(watched, t.Target) || canon.Within(file.Path, t.Target)) && t.Origin != fromMask && t.Origin != fromMount &&
			exists(file) && !withinAny(file.Path, t.holes) && !slices.Contains(roots, file.Path) {
			roots = append(roots, file.Path)
		}
	}
	if t.Action == writing {
		return roots
	}
	// Files come first: a mask has a directory of the same name, and lacks only them.
	var files, dirs []string
	for _, root := range roots {
		f, d := walk(root, t.holes)
		files, dirs = append(files, f...), append(dirs, d...)
	}
	return append(files, dirs...)
}

// walk lists root and up to [maxSamples] entries beneath it, nearest first. It
// passes over symlinks.
func walk(root string, holes []string) (files, dirs []string) {
	for queue := []string{root}; len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		info, err := hostpath.Escaped(name).Raw().Lstat()
		switch format := info.Mode & unix.S_IFMT; {
		case err != nil && name != root:
		case err != nil, format != unix.S_IFDIR && (name == root || format != unix.S_IFLNK):
			files = append(files, name)
		case format == unix.S_IFDIR:
			dirs = append(dirs, name)
			for _, entry := range list(hostpath.Escaped(name).Raw(), maxSamples+1-len(files)-len(dirs)-len(queue[1:])) {
				if child := path.Join(name, canon.Escape(entry)); !withinAny(child, holes) {
					queue = append(queue, child)
				}
			}
		}
	}
	return files, dirs
}

// list returns up to n names in dir, sorted.
func list(dir hostpath.Raw, n int) []string {
	if n <= 0 {
		return nil
	}
	f, err := dir.OpenFile(unix.O_RDONLY | unix.O_DIRECTORY)
	if err != nil {
		return nil
	}
	defer f.Close()
	names, _ := f.Readdirnames(n)
	slices.Sort(names)
	return names
}

// A place is a path inside at which a host file may show.
type place struct {
	path string
	// overlay is set if the file is in one of its layers, and so has another inode inside.
	overlay *canon.Op
}

// places returns where to look for a host file, the likeliest first. Masks are
// ignored, since they are what is being tested.
func (p *prober) places(file string) []place {
	var found []place
	add := func(path string, overlay *canon.Op) {
		if !slices.ContainsFunc(found, func(p place) bool { return p.path == path && (overlay == nil || p.overlay != nil) }) {
			found = append(found, place{path, overlay})
		}
	}
	ops := p.launch.Sandbox.Filesystem
	for i := len(ops) - 1; i >= 0; i-- {
		op := &ops[i]
		for _, source := range append([]string{op.Source}, op.Lower...) {
			if source == "" || op.Absent || !canon.Within(file, source) {
				continue
			}
			if at := path.Join(op.Dest, strings.TrimPrefix(file, source)); op.Kind.IsBind() {
				add(at, nil)
			} else {
				add(at, op)
			}
		}
	}
	add(file, nil)
	for _, known := range p.model.Places(file) {
		if !p.isSilent(known) {
			add(known.Inside, nil)
		}
	}
	return found
}

// isSilent reports whether a place is the point of a host mount that does not answer.
func (p *prober) isSilent(at reach.Place) bool {
	if at.Type != canon.Unknown {
		return false
	}
	dir, onHost := p.model.Behind(path.Dir(at.Inside))
	return onHost && checkMounts(path.Join(dir.Path, path.Base(at.Inside))) != nil
}
