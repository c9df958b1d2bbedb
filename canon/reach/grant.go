package reach

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
)

// A Grant is a host file, or a host directory with what is beneath it, that the
// sandbox was given. Other mounts may hide parts of it.
type Grant struct {
	Path string `json:"path"`
	// Answer is never No. It has no By if it is a way around the mounts.
	Answer `json:",inline"`
}

// Grants is all that a sandbox was given, each list sorted by path with no path
// twice. It leaves out --dev, --proc and /dev/null. A descriptor on a single file
// counts for what it gives beyond its mode, and a stream beyond its direction.
type Grants struct {
	// Readable includes what is writable, but no socket or device.
	Readable []Grant
	Writable []Grant
	// Sockets holds the sockets that are a mount's source, and the reachable ones
	// among the files given to [Model.Grants].
	Sockets []Grant
	// Devices holds the devices, and the trees in which devices can be opened.
	Devices []Grant
}

// Grants returns what the sandbox was given. Sockets inside a mounted directory
// are found only among watched, which is [canon.Facts.Files].
func (m *Model) Grants(watched []canon.File) Grants {
	var g Grants
	for _, v := range m.views {
		if kind := v.mount.step.Op.Kind; kind != canon.Dev && kind != canon.Proc && v.source != devNull && !v.mount.own {
			m.grantView(&g, v)
		}
	}
	for _, w := range m.writes() {
		g.Writable = append(g.Writable, Grant{w.path, w.answer()})
	}
	for _, f := range watched {
		if f.Type == canon.Socket {
			add(&g.Sockets, f.Path, m.file(f, reading))
		}
	}
	m.grantHandouts(&g)
	add(&g.Readable, "/", m.anywhere.answer())
	add(&g.Writable, "/", m.anywhere.answer())
	return Grants{tidy(g.Readable), tidy(g.Writable), tidy(g.Sockets), tidy(g.Devices)}
}

func (m *Model) grantView(g *Grants, v view) {
	mt := v.mount
	answer := func(r right) Answer {
		a, _ := m.through(v, v.root, mt.kind, r)
		return a
	}
	switch {
	case mt.kind == canon.Socket:
		add(&g.Sockets, v.source, answer(reading))
		return
	case isDevice(mt.kind):
		add(&g.Devices, v.source, answer(reading))
		return
	}
	// A host mount beneath a source adds something only where it allows more than
	// the mount around it, as after --remount-ro.
	part := mt.submount || mt.pin != nil
	if !part {
		add(&g.Readable, v.source, answer(reading))
	}
	if !part || mt.over.readOnly() {
		if write := answer(writing); !part || write.Verdict > m.allows(view{mount: mt.over}, canon.Directory, writing).Verdict {
			add(&g.Writable, v.source, write)
		}
	}
	if !mt.noDev && !mt.deviceless && mt.layers == nil && mt.kind != canon.Regular && (!part || mt.over.noDev || mt.over.deviceless) && m.top(mt.point) == mt {
		add(&g.Devices, v.source, answer(reading))
	}
}

func add(list *[]Grant, p string, a Answer) {
	if a.Verdict != No {
		*list = append(*list, Grant{p, a})
	}
}

// tidy sorts grants and keeps the surest one for each path.
func tidy(grants []Grant) []Grant {
	slices.SortStableFunc(grants, func(a, b Grant) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(b.Verdict, a.Verdict))
	})
	return slices.CompactFunc(grants, func(a, b Grant) bool { return a.Path == b.Path })
}

func (m *Model) writes() []write {
	if len(m.written) == 0 {
		return nil
	}
	return slices.SortedFunc(maps.Values(m.written), func(a, b write) int { return cmp.Compare(a.path, b.path) })
}
