package reach

import (
	"github.com/sandbox-receipt/receipt/canon"
)

// A Mount is a line that the sandbox's mount table should have. Its Device is
// empty for a new file system.
type Mount struct {
	canon.Mount
	// Step is nil for the root that bwrap starts with.
	Step *Step
	// Source is the host path of a bind.
	Source string
	// Submount says that a recursive bind brought it along.
	Submount bool
	Covered  bool
	// Kind is the step of a runtime that made it, in a container.
	Kind DetailKind
}

// Mounts returns the sandbox's mounts in the order that bwrap makes them. It
// leaves out those that depend on the moment: /dev/console, the covers that
// bwrap may put on parts of /proc, and host mounts that are covered on the host.
func (m *Model) Mounts() []Mount {
	table := make([]Mount, len(m.mounts)-m.detached)
	for i, mt := range m.mounts[m.detached:] {
		table[i] = Mount{
			Mount: canon.Mount{Point: mt.point, Type: mt.fstype, Root: mt.root.path, ReadOnly: mt.readOnly(), NoDev: mt.noDev},
			Step:  mt.maker(), Source: mt.source, Submount: mt.submount, Covered: mt.coveredBy != nil,
		}
		if s := mt.maker(); s != nil && s.detail != nil {
			table[i].Kind = s.detail.Kind
		}
		if mt.source != "" {
			table[i].Device = mt.root.device
		}
	}
	return table
}

// Lost returns the first operation whose destination could not be followed, or
// nil. After it, the model does not know where mounts are.
func (m *Model) Lost() *Step { return m.lost }

// Widening returns a mask that lets the sandbox do what it could not without
// masks, or that moves one of its own mounts. It is nil if there is none.
func (m *Model) Widening() *Step {
	if len(m.in.Masks) == 0 {
		return nil
	}
	in := m.in
	in.Masks = nil
	bare := setUp(in)
	var last *Step
	for i := range m.steps {
		s := &m.steps[i]
		switch kind := s.Op.Kind; {
		case !s.Mask && m.landed[i] != bare.landed[s.Index]:
			return last
		case !s.Mask:
			continue
		case s == m.lost && kind.IsBind() && s.Op.Source != devNull, kind != canon.Tmpfs && kind != canon.RemountRO && !kind.IsBind():
			return s
		}
		last = s
	}
	// What a path shows changes only at mount points, so those are enough to compare.
	for _, table := range [][]*mount{m.mounts, bare.mounts} {
		for _, mt := range table {
			if with := m.top(mt.point); with.step != nil && with.maker().Mask && with.widens(bare.top(mt.point), mt.point) {
				return with.maker()
			}
		}
	}
	return nil
}

// widens reports whether the mask mt gives more at p than the mount without.
func (mt *mount) widens(without *mount, p string) bool {
	switch {
	case mt.source == "", mt.source == devNull && mt.noDev && mt.readOnly():
		return false
	case without.source == "" || mt.locate(p) != without.locate(p):
		return true
	}
	return without.readOnly() && !mt.readOnly() || without.noDev && !mt.noDev
}
