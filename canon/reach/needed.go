package reach

import (
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
)

// NeededMounts returns those of the host's mounts that bear on an answer, given the
// files that were recorded. A receipt leaves out the rest.
func (m *Model) NeededMounts(files []canon.File) []canon.Mount {
	needed, recorded := map[string]bool{}, map[string]bool{}
	for _, f := range files {
		needed[m.host.holding(f.Path).Point], recorded[f.Path] = true, true
	}
	for _, point := range m.in.Silent {
		needed[m.host.holding(point).Point], recorded[point] = true, true
	}
	for _, mt := range m.mounts {
		if mt.source != "" && (!mt.submount || mt.coveredBy == nil || m.unmount.verdict != No) {
			needed[m.host.holding(mt.source).Point] = true
		}
	}
	// Any other counts only for what is said of a directory above it, as a whole. One
	// of each effect is enough for that.
	type effect struct {
		above       string
		read, write Verdict
	}
	effects := map[effect]bool{}
	return slices.DeleteFunc(slices.Clone(m.in.Host.MountTable()), func(h canon.Mount) bool {
		if needed[h.Point] {
			return false
		}
		root := location{h.Device, h.Root}
		e := effect{h.Point, m.tree(root, reading).Verdict, m.tree(root, writing).Verdict}
		for !recorded[e.above] && e.above != "/" {
			e.above = parent(e.above)
		}
		repeated := effects[e]
		effects[e] = true
		return repeated || max(e.read, e.write) == No
	})
}
