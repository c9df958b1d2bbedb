package reach

import (
	"cmp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/sandbox-receipt/receipt/canon"
)

// A mount is one mount inside the sandbox.
type mount struct {
	step   *Step // nil for the root that bwrap starts with
	point  string
	fstype string
	// root is what appears at point. A new file system has a device of its own.
	root location
	// source is the host path of root, if this is a bind.
	source string
	// layers holds an overlay's host directories, top first.
	layers []string
	// kind is the type of root.
	kind canon.FileType

	readOnlyBy   *Step
	hostReadOnly bool
	noDev        bool
	// own marks a container's image and its engine's files, which are no grant.
	own bool
	// deviceless marks a container's bind of a tree that is not meant to hold devices.
	deviceless bool
	// copied is why a container may have it a second time, with no mask, and writable.
	copied string
	// submount says that a recursive bind brought it along from the host.
	submount bool
	// pin is the wrapper's bind of a directory onto itself that made this mount.
	// It changes no access, so step remains the option that gave it.
	pin *Step

	// over is the mount that showed point until this one came.
	over      *mount
	coveredBy *mount
}

func (mt *mount) readOnly() bool { return mt.readOnlyBy != nil || mt.hostReadOnly }

// maker returns the step that mounted mt.
func (mt *mount) maker() *Step { return cmp.Or(mt.pin, mt.step) }

// locate returns the location of the sandbox path p, which is on mt.
func (mt *mount) locate(p string) location {
	return location{mt.root.device, rebase(p, mt.point, mt.root.path)}
}

// top returns the mount that the resolved sandbox path p is on.
func (m *Model) top(p string) *mount {
	n, top := m.root, m.root.mount
	for rest := strings.TrimPrefix(p, "/"); rest != ""; {
		var name string
		name, rest = cutName(rest)
		if n = n.child(name); n == nil {
			break
		}
		if n.mount != nil {
			top = n.mount
		}
	}
	return top
}

// newMount returns an empty file system, not yet attached.
func (m *Model) newMount(step *Step, point, fstype string) *mount {
	mt := &mount{
		step: step, point: point, fstype: fstype, kind: canon.Directory,
		root: location{"new " + strconv.Itoa(len(m.mounts)), "/"},
	}
	m.mounts = append(m.mounts, mt)
	return mt
}

// attach puts mt on top of whatever is at or beneath its point.
func (m *Model) attach(mt *mount) *mount {
	mt.over = m.top(mt.point)
	if mt.point == "/" {
		// bwrap pivots to the topmost root, and detaches what is under it.
		m.detached = len(m.mounts) - 1
	}
	n := m.root
	for rest := mt.point[1:]; rest != ""; {
		var name string
		name, rest = cutName(rest)
		n = n.enter(name)
	}
	n.replace(mt)
	return mt
}

func (m *Model) findPins() {
	attached := m.mounts[m.detached+1:]
	m.pinned = make(map[location]*mount, len(attached))
	for _, mt := range attached {
		m.pinned[mt.over.locate(mt.point)] = mt
	}
}

// A view is a host tree that a mount shows: a bind's source or an overlay's layer.
type view struct {
	mount  *mount
	root   location
	source string
	// lower marks a layer that writes never reach.
	lower bool
}

// inside returns the sandbox path at which v would show l.
func (v view) inside(l location) string { return rebase(l.path, v.root.path, v.mount.point) }

// appendViews adds those of mt to views.
func (m *Model) appendViews(views []view, mt *mount) []view {
	if mt.source != "" {
		return append(views, view{mount: mt, root: mt.root, source: mt.source})
	}
	for i, layer := range mt.layers {
		views = append(views, view{mt, m.host.locate(layer), layer, i > 0 || mt.step.Op.Kind != canon.Overlay})
	}
	return views
}

func (m *Model) indexViews() {
	m.views = make([]view, 0, len(m.mounts))
	for _, mt := range m.mounts {
		m.views = m.appendViews(m.views, mt)
	}
	slices.SortStableFunc(m.views, func(a, b view) int { return a.root.compare(b.root) })
}

// searchViews returns the index of the first view whose root does not sort before l.
func (m *Model) searchViews(l location) int {
	return sort.Search(len(m.views), func(i int) bool { return m.views[i].root.compare(l) >= 0 })
}

// viewsAround yields every view that holds l, covered or not, the nearest first.
func (m *Model) viewsAround(l location) func(func(view) bool) {
	return func(yield func(view) bool) {
		for dir := l; len(m.views) > 0; {
			first := m.searchViews(dir)
			for i := first; i < len(m.views) && m.views[i].root == dir; i++ {
				if !yield(m.views[i]) {
					return
				}
			}
			if len(dir.path) <= 1 {
				return
			}
			dir.path = parentInCommon(dir.path, m.views[max(first-1, 0)].root.path)
		}
	}
}

// viewsWithin returns every view of something strictly beneath l.
func (m *Model) viewsWithin(l location) []view {
	prefix := childPrefix(l.path)
	views := m.views[m.searchViews(location{l.device, prefix + "\x00"}):]
	n := 0
	for n < len(views) && views[n].root.device == l.device && strings.HasPrefix(views[n].root.path, prefix) {
		n++
	}
	return views[:n]
}
