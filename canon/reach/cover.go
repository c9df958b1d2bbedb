package reach

import (
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
)

// CoveredPaths returns the host paths on which a mount sits that hides them or makes
// them read-only, sorted. If the host renames, replaces or removes one, the kernel
// takes that mount away from its name.
func (m *Model) CoveredPaths() (paths []string) {
	for _, mt := range m.mounts[1:] {
		if mt.coveredBy != nil || mt.submount {
			continue
		}
		// Mounts that are stacked on one point go together.
		under := mt.over
		for under.point == mt.point && under.over != nil {
			under = under.over
		}
		if under.layers != nil {
			continue // It sits on the overlay's own file, and not on the host's.
		}
		p := m.hostPath(under, mt.point)
		if p != "" && mt.point != "/" && (m.host.locate(p) != mt.root || mt.readOnly() && !under.readOnly()) {
			paths = append(paths, p)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// SetupWrites reports whether bwrap may itself make or change a file of the host, be it only to mount on.
func (m *Model) SetupWrites() bool {
	for at := range m.made {
		if slices.ContainsFunc(m.host, func(on canon.Mount) bool { return on.Device == at.device }) {
			return true
		}
	}
	return len(m.written) > 0 || m.lost != nil
}
