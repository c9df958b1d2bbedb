package reach

import "github.com/sandbox-receipt/receipt/canon"

// A Place is a path of the sandbox that shows a host file or a part of a host directory.
type Place struct {
	Inside string
	Type   canon.FileType
	By     *Step
}

// Mask returns an operation that hides p.
func (p Place) Mask() canon.Op {
	if exists(p.Type) && p.Type != canon.Directory {
		return canon.Op{Kind: canon.ROBind, Source: devNull, Dest: p.Inside}
	}
	return canon.Op{Kind: canon.Tmpfs, Dest: p.Inside, Perms: "0755"}
}

// Places returns every place at which the mounts show the host path p or
// something beneath it.
func (m *Model) Places(p string) []Place {
	var places []Place
	if l := m.resolve(p); exists(l.file.Type) && !l.placeholder {
		for _, place := range m.places(l.file.Path) {
			places = append(places, place)
		}
	}
	return places
}

func (m *Model) places(resolved string) func(func(view, Place) bool) {
	return func(yield func(view, Place) bool) {
		offer := func(v view, at string) bool {
			if m.top(at) != v.mount {
				return true
			}
			// In an overlay, a higher layer may have put something else in its place.
			shown := canon.Resolve(inside{m}, at)
			return shown.Path != at || shown.Type == canon.Absent || yield(v, Place{at, shown.Type, v.mount.step})
		}
		for i, tree := range m.host.trees(resolved) {
			for v := range m.viewsAround(tree) {
				if (i == 0 || !v.mount.own) && !offer(v, v.inside(tree)) {
					return
				}
			}
			for _, v := range m.viewsWithin(tree) {
				if !v.mount.own && !offer(v, v.mount.point) {
					return
				}
			}
		}
	}
}
