package reach

import "github.com/sandbox-receipt/receipt/canon"

// A Guard is an option that sets out to protect a host path, whether or not it does.
type Guard struct {
	Step *Step
	// Path is on the host.
	Path string
	// Hides tells a mask from a read-only bind.
	Hides bool
	// CoveredBy is the later mount that took its place, if one did.
	CoveredBy *Step
}

// Guards returns the masks and the protective read-only binds in order, with the
// -try binds that were skipped.
func (m *Model) Guards() []Guard { return m.guards }

func (m *Model) findGuards() {
	m.guarded = map[location][]int{}
	for _, mt := range m.mounts[1:] {
		if g, ok := m.guardFor(mt); ok {
			at := m.host.locate(g.Path)
			m.guarded[at] = append(m.guarded[at], len(m.guards))
			m.guards = append(m.guards, g)
		}
	}
	for i := range m.steps {
		if s := &m.steps[i]; s.Op.Absent && s.Op.Kind == canon.ROBind {
			if shown, ok := m.Behind(s.Op.Dest); ok {
				m.guards = append(m.guards, Guard{Step: s, Path: shown.Path, Hides: shown.Path != s.Op.Source})
			}
		}
	}
}

func (m *Model) guardFor(mt *mount) (Guard, bool) {
	g := Guard{Step: mt.step, Hides: m.isMask(mt)}
	if mt.submount || !g.Hides && mt.step.Op.Kind != canon.ROBind {
		return g, false
	}
	// What it protects is what it was put over or, failing that, what came over it.
	under := mt.over
	if mt.coveredBy != nil {
		g.CoveredBy = mt.coveredBy.step
		if under.source == "" && under.layers == nil {
			under = m.top(mt.point)
		}
	}
	if g.Path = m.hostPath(under, mt.point); g.Path == "" || g.Path == devNull {
		return g, false
	}
	return g, g.Hides || m.host.locate(g.Path) == mt.root && !under.readOnly()
}

const devNull = "/dev/null"

// isMask reports whether mt has nothing of the host's to show.
func (m *Model) isMask(mt *mount) bool {
	switch op := mt.step.Op; op.Kind {
	case canon.Tmpfs, canon.BindData, canon.ROBindData:
		return true
	case canon.Bind, canon.ROBind, canon.DevBind:
		if op.Source == devNull {
			return true
		}
		return op.Kind == canon.ROBind && mt.over.locate(mt.point) != mt.root && op.Source != mt.point &&
			m.in.Host.Lstat(op.Source).Empty
	}
	return false
}

// guardOf returns the nearest option, other than by, that set out to deny r at l.
func (m *Model) guardOf(l location, r right, by *Step) *Step {
	if len(m.guarded) == 0 {
		return nil
	}
	for dir := range l.upward {
		for _, i := range m.guarded[dir] {
			if g := m.guards[i]; g.Step != by && (g.Hides || r == writing) {
				return g.Step
			}
		}
	}
	return nil
}
